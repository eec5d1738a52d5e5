package pki

import (
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// A certificate lists each of its deployments as the URI rollcall://deployment/AGENT/ENV.
// The URI with neither name lists none, which differs from having no list.
const (
	scopeScheme = "rollcall"
	scopePrefix = scopeScheme + "://deployment/"
)

// ParseDeployment reads AGENT/ENV. Each name may have the escapes of a URL's path.
func ParseDeployment(text string) (document.Deployment, error) {
	agent, environment, _ := strings.Cut(text, "/")
	agentID, agentErr := url.PathUnescape(agent)
	environmentID, environmentErr := url.PathUnescape(environment)
	d := document.Deployment{AgentID: agentID, Environment: environmentID}
	if strings.Count(text, "/") != 1 || agentErr != nil || environmentErr != nil {
		return d, fmt.Errorf("%s is not AGENT/ENV; within a name, write / as %%2F, a comma as %%2C and %% as %%25", document.Quote(text))
	}
	if err := d.Check(); err != nil {
		return d, fmt.Errorf("%s: %w", document.Quote(text), err)
	}
	return d, nil
}

// FormatDeployment writes what ParseDeployment reads.
func FormatDeployment(d document.Deployment) string {
	return url.PathEscape(d.AgentID) + "/" + url.PathEscape(d.Environment)
}

// Deployments returns those that a certificate lists, and whether it has a list at all.
// A URI of rollcall's scheme that cannot be read counts as a list, and adds nothing to it.
func Deployments(certificate *x509.Certificate) (listed []document.Deployment, hasList bool) {
	for _, uri := range certificate.URIs {
		hasList = hasList || uri.Scheme == scopeScheme
		if text, ok := strings.CutPrefix(uri.String(), scopePrefix); ok {
			if d, err := ParseDeployment(text); err == nil {
				listed = append(listed, d)
			}
		}
	}
	return listed, hasList
}

func scopeURIs(deployments []document.Deployment) ([]*url.URL, error) {
	texts := make([]string, max(len(deployments), 1))
	for i, d := range deployments {
		if err := d.Check(); err != nil {
			return nil, err
		}
		texts[i] = FormatDeployment(d)
	}
	uris, size := make([]*url.URL, len(texts)), 0
	for i, text := range texts {
		uri, err := url.Parse(scopePrefix + text)
		if err != nil {
			return nil, err
		}
		uris[i], size = uri, size+len(scopePrefix+text)
	}
	if size > maxScopeBytes {
		return nil, fmt.Errorf("the deployments' URIs take %d bytes; the limit is %d, so share them among several certificates", size, maxScopeBytes)
	}
	return uris, nil
}

// maxScopeBytes keeps a certificate well within what TLS libraries accept in a handshake.
const maxScopeBytes = 32 << 10
