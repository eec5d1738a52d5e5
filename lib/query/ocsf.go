package query

import (
	"cmp"

	"github.com/rollcall/rollcall/lib/pipeline"
)

// The control that a run assesses.
const (
	framework = "AIDEFEND"
	control   = "AID-H-017.005"
	objective = "Every gate holds the approved behavior contract"
)

type object = map[string]any

// ocsfOf returns an OCSF 1.3.0 Compliance Finding.
func ocsfOf(f finding, origin string) object {
	statusID, status, severityID, severity := 2, "Warning", 3, "Medium"
	switch {
	case f.Status == passed:
		statusID, status, severityID, severity = 1, "Pass", 1, "Informational"
	case f.Status == failed:
		statusID, status, severityID, severity = 3, "Fail", 4, "High"
	case f.Reason == pipeline.ReasonIdle:
		severityID, severity = 1, "Informational"
	}
	deployment := object{
		"type": "rollcall.deployment", "uid": f.ID(), "name": f.AgentID, "namespace": f.Environment,
		"data": object{"admission": f.Admission, "gates_at_fault": len(f.gates), "releases": f.releases, "rollout_complete": f.rolledOut},
	}
	if f.ReleaseID != "" {
		deployment["version"] = f.ReleaseID
	}
	resources := []object{deployment}
	for _, gate := range f.namedGates() {
		resources = append(resources, object{"type": "rollcall.gate", "name": gate, "namespace": f.Environment})
	}
	return object{
		"category_uid": 2, "category_name": "Findings", "class_uid": 2003, "class_name": "Compliance Finding",
		"activity_id": 1, "activity_name": "Create", "type_uid": 200301, "type_name": "Compliance Finding: Create",
		"time": f.Time.Instant().UnixMilli(), "severity_id": severityID, "severity": severity,
		"message": f.Status + ": " + f.Reason, "resources": resources,
		"finding_info": object{"uid": f.RecordSHA256, "title": objective},
		"compliance": object{
			"standards": []string{framework}, "control": control, "status_id": statusID, "status": status,
			"status_code": f.Status, "status_detail": cmp.Or(f.detail, f.Reason),
		},
		"metadata": object{
			"version": "1.3.0", "product": object{"name": "rollcall", "vendor_name": "rollcall"},
			"uid": f.AttemptID, "log_name": origin, "sequence": f.Index, "logged_time": f.LoggedAt.Instant().UnixMilli(),
		},
	}
}
