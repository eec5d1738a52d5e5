package collector

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/rollcall/rollcall/lib/challenge"
	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/gate"
	"github.com/rollcall/rollcall/lib/readback"
)

const maxAnswerBytes = readback.MaxTokenBytes + 1<<10

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{TLSClientConfig: config.Clone(), DisableCompression: true, MaxResponseHeaderBytes: 16 << 10}
}

// answer is what one gate said.
type answer struct {
	gate.Answer
	readback.Remarks
}

// ask challenges one gate. Its errors quote nothing that the gate sent, which
// could be a token.
func ask(ctx context.Context, transport *http.Transport, address, query string) (answer, error) {
	var a answer
	body, err := get(ctx, transport, &url.URL{Scheme: "https", Host: address, Path: gate.ReadbackPath, RawQuery: query}, &a.Remarks)
	if err != nil {
		return answer{}, err
	}
	if document.Decode(body, &a.Answer) != nil || a.Token == "" {
		return answer{}, errors.New(`the answer is not {"readback_jwt": text, "process_id": optional text}`)
	}
	return a, nil
}

// get uses a connection of its own: a pool goes on dialing after ctx has ended,
// so gates that hang would escape the bound on concurrency.
func get(ctx context.Context, transport *http.Transport, target *url.URL, remarks *readback.Remarks) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("the address is unusable: %w", err)
	}
	conn, err := transport.NewClientConn(ctx, target.Scheme, target.Host)
	if err != nil {
		return nil, fmt.Errorf("connecting: %w", err)
	}
	defer conn.Close()
	response, err := conn.RoundTrip(request)
	if err != nil {
		return nil, unquoted(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered HTTP %d, not 200", response.StatusCode)
	}
	if *remarks, err = readback.ReadRemarks(response.Header); err != nil {
		return nil, fmt.Errorf("the header %w", err)
	}
	remarks.NoteExpiry(readback.GateCertificate, challenge.PeerExpiry(response.TLS))
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	if err != nil {
		return nil, unquoted(err)
	}
	if len(body) > maxAnswerBytes {
		return nil, fmt.Errorf("the answer is larger than the limit of %d bytes", maxAnswerBytes)
	}
	return body, nil
}

// unquoted keeps a network error or TLS alert. Go's others quote the peer's bytes.
func unquoted(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	return errors.New("it closed the connection early, or did not answer with well-formed HTTP")
}
