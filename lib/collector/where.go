package collector

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/lib/document"
)

// ParseFinder reads a comma-separated list of HOST:PORT, dns://NAME:PORT,
// srv://NAME, and KIND://TEXT for each of the caller's own kinds.
func ParseFinder(where string, own map[string]func(text string) (Finder, error)) (Finder, error) {
	var all union
	for item := range strings.SplitSeq(where, ",") {
		item = strings.TrimSpace(item)
		kind, rest, marked := strings.Cut(item, "://")
		if !marked {
			kind, rest = "https", item
		}
		switch host, port, addressed := splitAddress(rest); {
		case kind == "https" && addressed:
			all = append(all, List{rest})
		case kind == "dns" && addressed:
			all = append(all, DNS{Name: host, Port: port})
		case kind == "srv" && rest != "" && !strings.ContainsAny(rest, ":/"):
			all = append(all, SRV{Name: rest})
		case own[kind] != nil && rest != "":
			finder, err := own[kind](rest)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", document.Quote(item), err)
			}
			all = append(all, finder)
		default:
			return nil, fmt.Errorf("want HOST:PORT, dns://NAME:PORT, srv://NAME or a URL of the kinds %q, got %s",
				slices.Sorted(maps.Keys(own)), document.Quote(item))
		}
	}
	return all, nil
}

type union []Finder

func (u union) Find(ctx context.Context) (addresses []string, err error) {
	for _, finder := range u {
		found, err := finder.Find(ctx)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, found...)
	}
	return addresses, nil
}
