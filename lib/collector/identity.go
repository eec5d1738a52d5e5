package collector

import (
	"context"
	"crypto/tls"
	"net/url"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
)

// AskIdentity asks the gate at host:port who it is. The answer is only its claim.
func AskIdentity(ctx context.Context, config *tls.Config, address string) (identity gate.Identity, err error) {
	body, err := get(ctx, newTransport(config), &url.URL{Scheme: "https", Host: address, Path: gate.IdentityPath}, new(readback.Remarks))
	if err != nil {
		return identity, err
	}
	return identity, document.Within("identity", document.Decode(body, &identity))
}
