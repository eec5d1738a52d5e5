package readback

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/rollcall/rollcall/lib/document"
)

// The response headers in which a gate or a collector makes its Remarks.
const (
	FormatHeader  = "Rollcall-Format"
	RemarksHeader = "Rollcall-Remarks"
)

// A format level says which members of the signed documents a gate can read.
const (
	FirstFormat = 1 // also the level of a gate or collector that states none
	Format      = 2 // this program's
)

// The certificates whose expiry a gate or a collector may report.
const (
	GateCertificate      = "gate_certificate"
	CollectorCertificate = "collector_certificate"
	MirrorCertificate    = "mirror_certificate"
)

// Certificates lists them.
var Certificates = []string{GateCertificate, CollectorCertificate, MirrorCertificate}

// MaxSilent is how many silent addresses a collector lists.
const MaxSilent = 100

// Remarks are what a gate or a collector says beside its readbacks. The control
// fixes a reply's body, so they travel in headers. Nothing signs them, so they can
// lower a verdict and never raise one.
type Remarks struct {
	document.Open `json:"-"`

	Format int64 `json:"-"`

	// GateFormat is the lowest level among the gates that answered a collector.
	GateFormat int64 `json:"lowest_gate_format,omitzero"`

	// Silent lists the addresses at which a collector found a gate and got no
	// readback. It is nil where the collector does not say.
	Silent []string `json:"silent_addresses,omitzero"`

	// Expires has the earliest expiry of each kind of certificate that was met.
	Expires map[string]document.Time `json:"expires,omitzero"`
}

// Header is the part of an http.Header that remarks need.
type Header interface {
	Get(name string) string
	Set(name, value string)
}

// ReadRemarks reads a response's headers. Its errors quote nothing, since the
// peer could have put a credential there.
func ReadRemarks(header Header) (Remarks, error) {
	r := Remarks{Format: FirstFormat}
	if text := header.Get(FormatHeader); text != "" {
		level, err := strconv.ParseInt(text, 10, 32)
		if r.Format = level; err != nil || level < FirstFormat {
			return Remarks{}, document.Invalid(FormatHeader, "is not a whole number of 1 or more")
		}
	}
	text := header.Get(RemarksHeader)
	if text == "" {
		return r, nil
	}
	if document.Decode([]byte(text), &r) != nil || !r.wellFormed() {
		return Remarks{}, document.Invalid(RemarksHeader, "is not the JSON that the gate protocol defines")
	}
	// A later version may report more kinds, and they must not swell the evidence.
	maps.DeleteFunc(r.Expires, func(what string, _ document.Time) bool {
		return !slices.Contains(Certificates, what)
	})
	return r, nil
}

var hostAndPort = regexp.MustCompile(`^[!-~]{1,255}:\d{1,5}$`)

func (r *Remarks) wellFormed() bool {
	for _, address := range r.Silent {
		if !hostAndPort.MatchString(address) {
			return false
		}
	}
	for _, when := range r.Expires {
		if when.Check("") != nil {
			return false
		}
	}
	return len(r.Silent) <= MaxSilent && r.GateFormat >= 0
}

// Write sets the headers, with this program's format level.
func (r *Remarks) Write(header Header) {
	header.Set(FormatHeader, strconv.Itoa(Format))
	// Remarks that cannot be encoded are left out, which the reader records as unchecked.
	if data, err := json.Marshal(r, json.Deterministic(true)); err == nil && string(data) != "{}" {
		header.Set(RemarksHeader, string(data))
	}
}

// NoteExpiry keeps a certificate's expiry if it is the earliest of its kind.
func (r *Remarks) NoteExpiry(what string, when document.Time) {
	if known := r.Expires[what]; when == "" || known != "" && !when.Instant().Before(known.Instant()) {
		return
	}
	if r.Expires == nil {
		r.Expires = map[string]document.Time{}
	}
	r.Expires[what] = document.TimeOf(when.Instant())
}

// NoteGateFormat keeps a gate's level if it is the lowest so far.
func (r *Remarks) NoteGateFormat(level int64) {
	if r.GateFormat == 0 || level < r.GateFormat {
		r.GateFormat = level
	}
}

// NoteSilence lists an address, while there is room. One that a typing mistake has
// made unfit for a header is escaped, so that it does not spoil the whole reply.
func (r *Remarks) NoteSilence(address string) {
	if !hostAndPort.MatchString(address) {
		address = url.PathEscape(document.Clip(address, 80)) + ":0"
	}
	if len(r.Silent) < MaxSilent {
		r.Silent = append(r.Silent, address)
	}
}
