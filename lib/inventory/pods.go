package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
)

// Layout says how to read an orchestrator's description of an instance.
type Layout struct {
	Port         uint16 // where gates listen
	ReleaseLabel string
}

// address is empty unless ip is one.
func (l Layout) address(ip string) string {
	parsed, err := netip.ParseAddr(ip)
	if err != nil {
		return ""
	}
	return netip.AddrPortFrom(parsed, l.Port).String()
}

type pod struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name        string            `json:"name"`
		UID         string            `json:"uid"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
		Created     time.Time         `json:"creationTimestamp"`
		Deadline    time.Time         `json:"deletionTimestamp"` // when its grace period ends
	} `json:"metadata"`
	Status struct {
		Phase      string      `json:"phase"`
		IP         string      `json:"podIP"`
		Conditions []condition `json:"conditions"`
		Containers []container `json:"containerStatuses"`
		Sidecars   []container `json:"initContainerStatuses"`
	} `json:"status"`
}

type condition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type container struct {
	Restarts int `json:"restartCount"`
	State    struct {
		Running *struct {
			Since time.Time `json:"startedAt"`
		} `json:"running"`
	} `json:"state"`
}

// Pods reads what kubectl get pods -o json prints. A pod's name is its instance id.
func (l Layout) Pods(text []byte) ([]Member, error) {
	var list struct {
		Kind     string `json:"kind"`
		Items    []pod  `json:"items"`
		Metadata struct {
			Continue string `json:"continue"`
		} `json:"metadata"`
	}
	err := json.Unmarshal(text, &list)
	if err == nil && list.Kind == "Pod" {
		list.Items = make([]pod, 1)
		err = json.Unmarshal(text, &list.Items[0])
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("is not what kubectl get pods -o json prints: %w", explain(err))
	case list.Items == nil || !slices.Contains([]string{"List", "PodList", "Pod"}, list.Kind):
		return nil, fmt.Errorf("is not a list of pods: its kind is %s, and it must have items", document.Quote(list.Kind))
	case list.Metadata.Continue != "":
		return nil, errors.New("is only one page of a longer list")
	}
	var all roster
	for i := range list.Items {
		switch p := &list.Items[i]; {
		case p.Kind != "Pod" && (p.Kind != "" || list.Kind != "PodList"):
			err = document.Invalid("kind", `want "Pod", got %s`, document.Quote(p.Kind))
		case p.Status.Phase != "Succeeded" && p.Status.Phase != "Failed":
			err = all.add(l.member(p))
		}
		if err != nil {
			return nil, document.Within("items"+document.At(i), err)
		}
	}
	return all.members, nil
}

func explain(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("the value at %s is of another kind", document.Quote(string(wrong.JSONPointer)))
	}
	return document.Explain(err)
}

func (l Layout) member(p *pod) Member {
	m := Member{
		Instance: p.Metadata.Name, Address: l.address(p.Status.IP), Boot: p.Metadata.UID,
		Release: cmp.Or(p.Metadata.Labels[l.ReleaseLabel], p.Metadata.Annotations[l.ReleaseLabel]),
	}
	for _, c := range slices.Concat(p.Status.Sidecars, p.Status.Containers) {
		m.Boot += fmt.Sprint(" ", c.Restarts)
	}
	switch {
	case !p.Metadata.Deadline.IsZero():
		m.Phase, m.Since = Draining, p.Metadata.Deadline
	case !slices.Contains(p.Status.Conditions, condition{"Ready", "True"}):
		m.Phase, m.Since = Starting, p.runningSince()
	}
	return m
}

// runningSince is when the pod could first have served, or zero if it cannot have.
func (p *pod) runningSince() (since time.Time) {
	for _, c := range p.Status.Containers {
		if c.Restarts > 0 {
			return p.Metadata.Created // a crash earns no new grace
		}
		if running := c.State.Running; running != nil && (since.IsZero() || running.Since.Before(since)) {
			since = running.Since
		}
	}
	return since
}
