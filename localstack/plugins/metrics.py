"""Lets the stack's alarms work: log lines in the embedded metric format become metrics, and are judged each minute."""

import json
import logging
import time
from typing import Any

from localstack.aws.connect import connect_to
from localstack.services.cloudwatch import alarm_scheduler
from localstack.utils.scheduler import Scheduler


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


class EachMinute(Scheduler):
    """LocalStack would judge an alarm at once, without the newest metrics, and then only once in its whole span."""

    def schedule(self, func: Any, **options: Any) -> Any:
        return super().schedule(func, **options | {"period": 60, "start": time.time() + 60})


def install() -> None:
    alarm_scheduler.Scheduler = EachMinute
