package service

import (
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
)

// Event is a message for materialize, in the form that EventBridge delivers.
type Event struct {
	document.Open `json:"-"`

	Source    string         `json:"source"`
	Type      string         `json:"detail-type"`
	Resources []string       `json:"resources,omitzero"`
	Detail    jsontext.Value `json:"detail"`
}

// maxResources bounds an event's resources, each of which costs a query.
const maxResources = 100

// Check refuses an event that names too many resources.
func (e *Event) Check() error {
	if len(e.Resources) > maxResources {
		return document.Invalid("resources", "lists %d; the limit is %d", len(e.Resources), maxResources)
	}
	return nil
}

// Source is the source of rollcall's own events.
const Source = "rollcall"

// The types of rollcall's own events. Each has a Notice as its detail.
const (
	ReleaseEvent = "Release" // admits any files, and starts a run
	VerifyEvent  = "Verify"  // starts a run, even of what is retired or incomplete
	SealEvent    = "Seal"    // ends the deployment's chain for a bundle

	scheduledEvent = "Scheduled Run"
	settleEvent    = "Settle"
)

// Tick is the schedule's event, which must come every Service.TickPeriod.
const Tick = `{"source":"aws.events","detail-type":"Scheduled Event","detail":{}}`

// Notice names a deployment, or files to admit. Nothing in it is believed.
type Notice struct {
	AgentID     string   `json:"agent_id,omitzero"`
	Environment string   `json:"environment,omitzero"`
	Files       []Upload `json:"files,omitzero"`
	Submitter   string   `json:"submitter,omitzero"`

	// RequestID asks for a Reply, at ReplyKey(RequestID).
	RequestID string `json:"request_id,omitzero"`
}

// Upload points to a file at UploadKey(SHA256).
type Upload struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"` // of the file's bytes
	Force  bool   `json:"force,omitzero"`
}

// maxUploads bounds the files of one event.
const maxUploads = 64

// UploadKey is where a submitted file waits in transit.
func UploadKey(digest string) string { return "uploads/" + digest }

// ReplyKey is where materialize answers a request.
func ReplyKey(requestID string) string { return "replies/" + requestID }

var requestID = regexp.MustCompile(`^[A-Za-z0-9-]{16,64}$`)

// Check refuses a notice that names nothing, or names it unsafely.
func (n *Notice) Check() error {
	if n.RequestID != "" && !requestID.MatchString(n.RequestID) {
		return document.Invalid("request_id", "want 16 to 64 letters, digits or hyphens")
	}
	if len(n.Files) > maxUploads {
		return document.Invalid("files", "lists %d files; the limit is %d", len(n.Files), maxUploads)
	}
	for i, file := range n.Files {
		if err := document.CheckDigest("files"+document.At(i)+".sha256", file.SHA256); err != nil {
			return err
		}
	}
	if len(n.Files) > 0 {
		return nil
	}
	return n.deployment().Check()
}

func (n *Notice) deployment() document.Deployment {
	return document.Deployment{AgentID: n.AgentID, Environment: n.Environment}
}

// NewEvent returns one of rollcall's own events.
func NewEvent(eventType string, n *Notice) (*Event, error) {
	detail, err := document.Canonical(n)
	if err != nil {
		return nil, fmt.Errorf("making a %s event: %w", eventType, err)
	}
	return &Event{Source: Source, Type: eventType, Detail: detail}, nil
}
