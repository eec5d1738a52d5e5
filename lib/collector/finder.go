package collector

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/rollcall/rollcall/lib/document"
)

// Finder finds one agent's gates, afresh for each challenge.
type Finder interface {
	// Find returns each gate's host:port. If it cannot tell, it returns an
	// error and never a shorter list, which could hide an unlisted gate. It
	// must return once ctx ends.
	Find(ctx context.Context) ([]string, error)
}

// List is a fixed list of host:port addresses.
type List []string

// Find implements Finder.
func (l List) Find(context.Context) ([]string, error) {
	for _, address := range l {
		if _, _, ok := splitAddress(address); !ok {
			return nil, fmt.Errorf("the address %s is not host:port", document.Quote(address))
		}
	}
	return l, nil
}

func splitAddress(address string) (host string, port uint16, ok bool) {
	host, digits, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(digits, 10, 16)
	return host, uint16(number), err == nil && number != 0 && host != ""
}

// Resolver is the part of *net.Resolver that finds gates.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
}

// Without StrictErrors, a failed A query beside a good AAAA one is no error.
func orSystem(r Resolver) Resolver {
	if r == nil {
		return &net.Resolver{StrictErrors: true}
	}
	return r
}

// DNS finds a gate at each A and AAAA record of a name, such as that of a
// headless Kubernetes service. A name with no records is an error, since DNS
// does not tell it from a misspelt one.
type DNS struct {
	Name     string
	Port     uint16
	Resolver Resolver // default: the system's
}

// Find implements Finder.
func (d DNS) Find(ctx context.Context) ([]string, error) {
	if d.Port == 0 {
		return nil, fmt.Errorf("%s has no port", d.Name)
	}
	ips, err := orSystem(d.Resolver).LookupNetIP(ctx, "ip", d.Name)
	if err := checkFound(d.Name, len(ips), err); err != nil {
		return nil, err
	}
	addresses := make([]string, len(ips))
	for i, ip := range ips {
		addresses[i] = netip.AddrPortFrom(ip.Unmap(), d.Port).String()
	}
	return addresses, nil
}

// SRV finds a gate at each address of each SRV record of a name, whatever its
// priority. A target that has ceased to exist is a missing gate, unless all have.
type SRV struct {
	Name     string   // in full, as in _gate._tcp.agents.example.com
	Resolver Resolver // default: the system's
}

const concurrentLookups = 32

// Find implements Finder.
func (s SRV) Find(ctx context.Context) ([]string, error) {
	resolver := orSystem(s.Resolver)
	_, records, err := resolver.LookupSRV(ctx, "", "", s.Name)
	if err := checkFound(s.Name, len(records), err); err != nil {
		return nil, err
	}
	found := make([][]string, len(records))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(concurrentLookups)
	for i, record := range records {
		lookups.Go(func() (err error) {
			found[i], err = DNS{record.Target, record.Port, resolver}.Find(ctx)
			if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
				return nil
			}
			return err
		})
	}
	if err := lookups.Wait(); err != nil {
		return nil, err
	}
	addresses := slices.Concat(found...)
	return addresses, checkFound("the targets of "+s.Name, len(addresses), nil)
}

func checkFound(name string, records int, err error) error {
	if err == nil && records == 0 {
		err = errors.New("there are no records")
	}
	if err != nil {
		return fmt.Errorf("looking up %s: %w", name, err)
	}
	return nil
}
