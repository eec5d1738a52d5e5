"""Turns log lines in CloudWatch's embedded metric format into metrics, so that the stack's alarms see them."""

import json
import logging

from localstack.aws.connect import connect_to


def publish(line: bytes, region: str) -> None:
    if not line.startswith(b"{") or b'"_aws"' not in line:
        return
    try:
        fields = json.loads(line)
        for group in fields["_aws"]["CloudWatchMetrics"]:
            data = [
                {
                    "MetricName": metric["Name"],
                    "Value": fields[metric["Name"]],
                    "Dimensions": [{"Name": name, "Value": fields[name]} for name in names],
                }
                for metric in group["Metrics"]
                for names in group["Dimensions"]
            ]
            connect_to(region_name=region).cloudwatch.put_metric_data(Namespace=group["Namespace"], MetricData=data)
    except Exception:  # a bad line must not stop the function, whose output would then go unread
        logging.getLogger(__name__).exception("no metric was made of %r", line)
