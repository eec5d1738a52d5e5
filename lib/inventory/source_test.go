package inventory_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollcall/rollcall/lib/document"
	"github.com/rollcall/rollcall/lib/document/documenttest"
	"github.com/rollcall/rollcall/lib/inventory"
	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

var layout = inventory.Layout{Port: 9443, ReleaseLabel: "release"}

func read(t *testing.T, name, text string) ([]inventory.Member, error) {
	path, parse := filepath.Join(t.TempDir(), name), layout.List(name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if name == "pods.json" {
		parse = layout.Pods
	}
	return inventory.File(path, parse, false)(t.Context())
}

func describe(members []inventory.Member) (lines []string) {
	for _, m := range members {
		line := strings.Join([]string{m.Instance, m.Address, m.Release, []string{"serving", "starting", "draining"}[m.Phase]}, " ")
		if m.Phase != inventory.Serving && !m.Since.IsZero() {
			line += " " + m.Since.UTC().Format(time.TimeOnly)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain.csv":  "instance,address,release\na,10.0.0.1,1.10\nb,[::1]:7000,\n",
		"excel.csv":  "\ufeffsep=;\r\nOur \"gates\", 2027;;\r\n\r\nRelease ID;Owner;INSTANCE;Address;\r\n1.10;\"x;y\"; a ;10.0.0.1;\r\n;;;;\r\n;z;b;[::1]:7000;\r\n",
		"mac.csv":    "instance,address,release\ra,10.0.0.1,1.10\rb,https://[::1]:7000/\r",
		"joined.csv": "instance,address,release\na,10.0.0.1,1.10\n\ufeffInstance,Address,Release\nb,[::1]:7000,\n",
		"ports.tsv":  "instance\trelease\thost\tport\na\t1.10\t10.0.0.1\nb\t\t::1\t7000\n",
		"bare.yaml":  "- {instance: a, address: 10.0.0.1, release: 1.10}\n- {Instance: b, Address: '[::1]:7000'}\n",
		"blank.yaml": "- instance: a\n  address: 10.0.0.1\n  release: 1.10\n- instance: b\n  address: '[::1]:7000'\n  release:\n",
		"no-suffix":  "# ours\ngates:\n  - instance_id: a\n    address: 10.0.0.1\n    release_id: 1.10\n  - instance: b\n    host: '::1'\n    port: 7000\n",
	} {
		members, err := read(t, name, text)
		documenttest.WantEqual(t, fmt.Sprint(name, " ", err), describe(members), []string{"a 10.0.0.1:9443 1.10 serving", "b [::1]:7000  serving"})
	}
}

func TestJSONListMayBeLargerThanYAML(t *testing.T) {
	members, err := read(t, "gates.json", `[{"instance": "a", "address": "h"}]`+strings.Repeat(" ", document.MaxYAMLBytes))
	documenttest.WantEqual(t, fmt.Sprint(err), describe(members), []string{"a h:9443  serving"})
}

func TestBadInput(t *testing.T) {
	for _, c := range [][3]string{
		{"l.csv", " \n", "is empty"},
		{"l.csv", "instance,address\n", "lists no gate"},
		{"l.csv", "a,10.0.0.1\n", "has no header"},
		{"l.csv", "title\ninstance,address\na,h\n\na,i\n", `line 5: the instance "a" is listed twice`},
		{"l.csv", "instance,address\na,\n", "line 2: address"},
		{"l.csv", "instance,address\n,h\n", "line 2: instance"},
		{"l.csv", "instance,address\na,h:0\n", "line 2: port"},
		{"l.csv", "instance,address,port\na,h:1,2\n", "but the address says 1"},
		{"l.csv", "instance,address\na,http://h\n", "line 2: address"},
		{"l.csv", "instance,address,release\na,h,1,10\n", "line 2: has 4 cells"},
		{"l.csv", "instance,address\n\"a,h\nb,i\n", "line 2: extraneous"},
		{"l.csv", "instance,address,host\n", "names the address twice"},
		{"l.csv", "instance,address,version\na,h,1\n", `has "version" but no release`},
		{"l.csv", "instance;address;release\na;h;1,1\n", `line 2: release: "1,1" is a number as a spreadsheet writes it`},
		{"l.csv", "instance,address,release\na,h,2.02701E+11\n", "format that column as text"},
		{"l.yaml", "- instance: a\n  address:\u00a0h\n  release: 1\n", "line 2 has a no-break space"},
		{"l.yaml", "- instance: a\n  address: h\n  release: “1.10”\n", "line 3: \"“1.10”\" is in curly quotes"},
		{"pods.json", `{"kind": "List", "items": [{"kind": 1}]}`, `the value at "/items/0/kind"`},
		{"l.yaml", "# none\n", "is empty"},
		{"l.yaml", "gates:\n", "lists no gate"},
		{"l.yaml", "gaets: []\n", `see "/gaets"`},
		{"l.yaml", "- {instance: a, address: h, relase: 1}\n", `gates[0]: has "relase"`},
		{"pods.json", `{"kind": "List", "items": []}`, "lists no gate"},
		{"pods.json", `{"kind": "List"}`, "not a list of pods"},
		{"pods.json", `{"kind": "Status", "items": []}`, "not a list of pods"},
		{"pods.json", `{"kind": "List", "items": [{"kind": "Service"}]}`, `items[0].kind: want "Pod"`},
		{"pods.json", `{"kind": "PodList", "items": [], "metadata": {"continue": "x"}}`, "only one page"},
		{"pods.json", `{"kind": "List", "items": [`, "is not what kubectl"},
	} {
		_, err := read(t, c[0], c[1])
		documenttest.WantError(t, err, c[2])
	}
}

func TestPods(t *testing.T) {
	members := trusttest.Must(inventory.File("testdata/pods.json", layout.Pods, false)(t.Context()))(t)
	documenttest.WantEqual(t, "pods", describe(members), []string{
		"ready 10.0.0.1:9443 1.10 serving",
		"pending  1.11+a starting",
		"unready [fd00::3]:9443  starting 09:05:00",
		"crashing 10.0.0.4:9443  starting 09:00:00",
		"draining 10.0.0.5:9443  draining 09:30:00",
	})
	documenttest.WantEqual(t, "the boot", members[3].Boot, "u4 1 3")
}

func TestACommandThatHasListedGatesMayListNone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "count")
	source := inventory.Command([]string{"cat", path}, func(text []byte) ([]inventory.Member, error) {
		return slices.Repeat([]inventory.Member{{Instance: "a"}}, len(text)-1), nil
	}, false)
	for i, round := range []struct {
		text     string
		believed bool
	}{{"-", false}, {"-a", true}, {"-", true}} {
		if err := os.WriteFile(path, []byte(round.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := source(t.Context()); (err == nil) != round.believed {
			t.Errorf("round %d: %v", i, err)
		}
	}
}
