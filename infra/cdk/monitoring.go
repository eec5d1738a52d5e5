package cdk

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/jsii-runtime-go"
)

// metric is a count that the functions write to their logs in the embedded metric format.
func (r *Rollcall) metric(name string, periodMinutes int) awscloudwatch.Metric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: jsii.String("rollcall"), MetricName: &name, DimensionsMap: &map[string]*string{"Stack": jsii.String(r.origin())},
		Statistic: jsii.String("Sum"), Period: minutes(periodMinutes),
	})
}

func (r *Rollcall) addAlarms() {
	// Requiring TLS replaced the topic's default policy, which let alarms in.
	r.Topic.AddToResourcePolicy(allow("sns:Publish", *r.Topic.TopicArn()).
		when("StringEquals", "aws:SourceAccount", *r.stack.Account()).to(service("cloudwatch")))

	// A healthy rollout fails a few runs, so one FAIL or ERROR is no alarm. Drift is
	// one that has outlasted its settle window, or that no rollout explains.
	r.addAlarm("Drift", "A deployment's FAIL, ERROR or missing gate did not settle. Run rollcall status.", r.metric("Drift", 1), 1)
	r.addAlarm("Overdue", "A deployment's runs have stopped. Run rollcall status and rollcall doctor.", r.metric("Overdue", 1), 1)
	r.addAlarm("Undelivered", "Notifications have gone undelivered in two quarter-hours in a row. Run rollcall doctor.", r.metric("Undelivered", 15), 2)
	r.addAlarm("Lost", "A queue has lost messages, as when it is purged. Run rollcall doctor.", r.metric("Lost", 1), 1)

	// These stay raised while the fault lasts. No settle window spans four quarter-hours.
	r.addAlarm("Fail", "Runs have failed in every quarter of the last hour. Run rollcall status.", r.metric("Fail", 15), 4)
	r.addAlarm("Error", "Runs have ended in ERROR in every quarter of the last hour. Run rollcall status.", r.metric("Error", 15), 4)

	// Evidence raises the other alarms, so its own stall needs one that SQS raises.
	r.addAlarm("Backlog", "Records have waited a quarter of an hour for the ledger. Run rollcall doctor.",
		awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
			Expression:   jsii.String("age > 900"),
			UsingMetrics: &map[string]awscloudwatch.IMetric{"age": r.Evidence.Queue.MetricApproximateAgeOfOldestMessage(nil)},
		}), 1)
	for _, s := range r.steps() {
		r.addAlarm(s.name+"DeadLetters", "The "+s.topic()+" function has given up on a message. Read its logs, then redrive the queue.",
			s.DeadLetters.MetricApproximateNumberOfMessagesVisible(nil), 1)
	}
}

// addSilenceAlarm comes after the schedule, and so after the first tick, which the start
// counts. An alarm that was created before that tick would fire at once.
func (r *Rollcall) addSilenceAlarm() {
	alarm := r.metric("Ticks", 5).CreateAlarm(r.Construct, jsii.String("SilenceAlarm"), &awscloudwatch.CreateAlarmOptions{
		AlarmDescription: jsii.String("The schedule has been silent for ten minutes, so nothing is being verified. Run rollcall doctor."),
		Threshold:        jsii.Number(1), EvaluationPeriods: jsii.Number(2),
		ComparisonOperator: awscloudwatch.ComparisonOperator_LESS_THAN_THRESHOLD, TreatMissingData: awscloudwatch.TreatMissingData_BREACHING,
	})
	alarm.Node().AddDependency(r.schedule)
	r.notify(alarm)
}

// addAlarm fires once the metric has been above zero for that many periods in a row.
func (r *Rollcall) addAlarm(name, description string, metric awscloudwatch.IMetric, periods int) {
	if periods > 1 {
		// CloudWatch would judge a sparse metric by its last few points alone.
		metric = awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
			Expression: jsii.String("FILL(runs, 0)"), UsingMetrics: &map[string]awscloudwatch.IMetric{"runs": metric}, Period: minutes(15),
		})
	}
	r.notify(awscloudwatch.NewAlarm(r.Construct, jsii.String(name+"Alarm"), &awscloudwatch.AlarmProps{
		AlarmDescription: &description, Metric: metric, Threshold: jsii.Number(0), EvaluationPeriods: jsii.Number(periods),
		ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_THRESHOLD, TreatMissingData: awscloudwatch.TreatMissingData_NOT_BREACHING,
	}))
}

func (r *Rollcall) notify(alarm awscloudwatch.Alarm) {
	alarm.AddAlarmAction(awscloudwatchactions.NewSnsAction(r.Topic))
}

func (r *Rollcall) addDashboard() {
	graph := func(title string, metrics []awscloudwatch.IMetric) awscloudwatch.IWidget {
		return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{Title: &title, Left: &metrics, Width: jsii.Number(8)})
	}
	counts := func(title string, names ...string) awscloudwatch.IWidget {
		var metrics []awscloudwatch.IMetric
		for _, name := range names {
			metrics = append(metrics, r.metric(name, 5))
		}
		return graph(title, metrics)
	}
	var durations, ages, dead []awscloudwatch.IMetric
	for _, s := range r.steps() {
		most := &awscloudwatch.MetricOptions{Label: &s.name, Statistic: jsii.String("Maximum")}
		durations = append(durations, s.Function.MetricDuration(most))
		ages = append(ages, s.Queue.MetricApproximateAgeOfOldestMessage(most))
		dead = append(dead, s.DeadLetters.MetricApproximateNumberOfMessagesVisible(most))
	}
	awscloudwatch.NewDashboard(r.Construct, jsii.String("Dashboard"), &awscloudwatch.DashboardProps{
		// Dashboards' names are shared by all of an account's Regions.
		DashboardName: jsii.String(*r.stack.StackName() + "-" + *r.stack.Region()),
		Widgets: &[]*[]awscloudwatch.IWidget{
			{counts("Verdicts", "Pass", "Fail", "InsufficientData", "Error", "RolloutIncomplete", "IdleUnchecked"), counts("Alerts", "Drift", "Overdue", "Refusals", "Undelivered", "Lost"), counts("Activity", "Runs", "Ticks")},
			{graph("Longest invocation", durations), graph("Oldest message", ages), graph("Dead letters", dead)},
		},
	})
}
