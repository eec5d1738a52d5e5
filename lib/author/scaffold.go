package author

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"text/template"
	"time"

	"github.com/rollcall/rollcall/lib/document"
)

//go:embed templates
var templates embed.FS

// Scaffold describes a new deployment.
type Scaffold struct {
	document.Deployment
	CollectorURL string
	CABundle     string // if empty, a private CA is made
	ContractKey  document.Key
	Gates        map[string]document.Key
	Now          time.Time
}

// Issuer is the readback_issuer that a scaffolded deployment's gates use.
func Issuer(d document.Deployment) string {
	return "rollcall:" + d.ID()[:16]
}

// Write fills a new folder with documents and keys. It makes all or nothing.
func (s *Scaffold) Write(dir string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o750); err != nil {
		return InFile(dir, err)
	}
	if err := os.Mkdir(dir, 0o750); errors.Is(err, fs.ErrExist) {
		return InFile(dir, errors.New("exists already; name a new folder with --dir"))
	} else if err != nil {
		return InFile(dir, err)
	}
	if err := s.fill(dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func (s *Scaffold) fill(dir string) error {
	if err := document.First(
		ignoreSecrets(dir),
		// Git must not change the line endings of what is bound by digest.
		CreateFile(filepath.Join(dir, ".gitattributes"), []byte("authority.yaml -text\nrelease.txt -text\n"), 0o644),
		s.writeKeys(dir), s.writeTLS(filepath.Join(dir, "tls")), s.writeDocuments(dir),
	); err != nil {
		return err
	}
	// The caller's values are judged by the same rules as when they are signed.
	for _, name := range []string{"policy.yaml", "inventory.yaml"} {
		if _, err := ReadDraft(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scaffold) writeKeys(dir string) error {
	for _, role := range []string{"profile", "manifest", "inventory", "revocation", "goal", "evaluation"} {
		if _, err := CreateKey(filepath.Join(dir, "keys", role), document.P256, ""); err != nil {
			return err
		}
	}
	return CreatePublicKey(filepath.Join(dir, "keys", "contract.pub"), s.ContractKey)
}

func (s *Scaffold) writeTLS(dir string) error {
	if s.CABundle != "" {
		return CreateFile(filepath.Join(dir, "ca.pem"), []byte(s.CABundle), 0o644)
	}
	collector, err := url.Parse(s.CollectorURL)
	if err != nil || collector.Hostname() == "" {
		return errors.New("the collector's URL must be https://HOST[:PORT]")
	}
	return CreateTLS(dir, []string{collector.Hostname()}, s.Now, s.Deployment)
}

type scaffoldGate struct{ Name, File string }

func (s *Scaffold) writeDocuments(dir string) error {
	var gates []scaffoldGate
	var keyFiles []string
	fileOf := map[[2]string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Gates)) {
		key := s.Gates[name]
		id := [2]string{key.ID, key.Thumbprint()}
		if fileOf[id] == "" { // gates may share a key, which the JWKS lists once
			fileOf[id] = fmt.Sprintf("gates/%d.pub", len(keyFiles)+1)
			keyFiles = append(keyFiles, fileOf[id])
			if err := CreatePublicKey(filepath.Join(dir, fileOf[id]), key); err != nil {
				return err
			}
		}
		gates = append(gates, scaffoldGate{name, fileOf[id]})
	}
	issued := NewHeader("", s.Deployment, s.Now).IssuedAt
	return render(dir, map[string]any{
		"AgentID": s.AgentID, "Environment": s.Environment, "CollectorURL": s.CollectorURL, "Issuer": Issuer(s.Deployment),
		"Gates": gates, "GateKeyFiles": keyFiles, "Issued": issued,
		"InQuarter": document.TimeOf(issued.Instant().AddDate(0, 3, 0)), "InYear": document.TimeOf(issued.Instant().AddDate(1, 0, 0)),
	})
}

func render(dir string, values map[string]any) error {
	// Go's quoted strings are also YAML's.
	set, err := template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	for _, t := range set.Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, values); err != nil {
			return err
		}
		if err := CreateFile(filepath.Join(dir, t.Name()), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
