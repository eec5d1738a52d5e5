package aws

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/port"
)

// SettingsVersion is the newest format of Settings that this program reads. Format 1 has no log
// bucket. A program that knew only that one would read a checkpoint that has stopped, so it must refuse format 2.
const SettingsVersion = 2

// Settings names a stack's resources. Each function has it as the environment
// variable ROLLCALL_STACK, and the stack as its output Settings.
type Settings struct {
	document.Open `json:"-"` // so that an older CLI can read a newer stack

	FormatVersion    int                   `json:"format_version"`
	Stage            string                `json:"stage"`
	Region           string                `json:"region"`
	RootKey          jsontext.Value        `json:"root_key"` // a JWK, or PEM in a string
	LedgerOrigin     string                `json:"ledger_origin"`
	EvidenceBucket   string                `json:"evidence_bucket"`
	LogBucket        string                `json:"log_bucket,omitzero"`
	TransitBucket    string                `json:"transit_bucket"`
	RowsTable        string                `json:"rows_table"`
	ReplayTable      string                `json:"replay_table"`
	ContractKeys     []string              `json:"contract_keys"` // ARNs, oldest first
	LedgerKeys       []string              `json:"ledger_keys"`
	Queues           map[port.Topic]string `json:"queues"` // URLs
	DeadLetterQueues map[port.Topic]string `json:"dead_letter_queues"`
	EventBus         string                `json:"event_bus"`
	TopicARN         string                `json:"topic_arn"`
	SecretPrefix     string                `json:"secret_prefix"`
	RetentionMode    string                `json:"retention_mode"`
	RetentionDays    int64                 `json:"retention_days"`
	APIURL           string                `json:"api_url,omitzero"`
}

// ParseSettings reads and checks a stack's settings.
func ParseSettings(text string) (*Settings, error) {
	// The version comes first, since another format may have any members.
	var format struct {
		Version int `json:"format_version"`
	}
	if json.Unmarshal([]byte(text), &format) == nil && format.Version > SettingsVersion {
		return nil, fmt.Errorf("the stack's settings have format %d, and this program reads %d; upgrade rollcall", format.Version, SettingsVersion)
	}
	s, err := document.Parse[Settings]([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the stack's settings: %w", err)
	}
	return s, nil
}

// Check implements document.Schema.
func (s *Settings) Check() error {
	_, rootErr := s.root()
	errs := []error{
		document.OneOf("1", "2")("format_version", fmt.Sprint(s.FormatVersion)),
		rootErr,
		document.OneOf("dev", "production")("stage", s.Stage),
		document.CheckNames("contract_keys", s.ContractKeys),
		document.CheckNames("ledger_keys", s.LedgerKeys),
		document.OneOf("COMPLIANCE", "GOVERNANCE")("retention_mode", s.RetentionMode),
		document.CheckPositive("retention_days", s.RetentionDays),
	}
	for _, m := range [][2]string{
		{"region", s.Region}, {"ledger_origin", s.LedgerOrigin}, {"evidence_bucket", s.EvidenceBucket}, {"transit_bucket", s.TransitBucket},
		{"rows_table", s.RowsTable}, {"replay_table", s.ReplayTable}, {"event_bus", s.EventBus}, {"topic_arn", s.TopicARN}, {"secret_prefix", s.SecretPrefix},
	} {
		errs = append(errs, document.CheckIdentifier(m[0], m[1]))
	}
	if s.FormatVersion > 1 {
		errs = append(errs, document.CheckIdentifier("log_bucket", s.LogBucket))
	}
	for _, topic := range port.Topics {
		errs = append(errs,
			document.CheckIdentifier("queues."+string(topic), s.Queues[topic]),
			document.CheckIdentifier("dead_letter_queues."+string(topic), s.DeadLetterQueues[topic]))
	}
	return document.First(errs...)
}

func (s *Settings) root() (document.Key, error) {
	text := []byte(s.RootKey)
	if pem := ""; json.Unmarshal(text, &pem) == nil {
		text = []byte(pem)
	}
	key, err := document.ParsePublicKey(text)
	return key, document.Within("root_key", err)
}
