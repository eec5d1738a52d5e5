package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/goccy/go-yaml/parser"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/rollcall/rollcall/lib/trust/trusttest"
)

// A misspelt variable is ignored, so nothing else would notice one.
func TestTheContainerExamplesUseRealSettings(t *testing.T) {
	for file, command := range map[string]any{
		"kubernetes/agent.yaml": &gateRunCmd{}, "kubernetes/collector.yaml": &collectorCmd{},
		"ecs/agent.json": &gateRunCmd{}, "ecs/collector.json": &collectorCmd{},
	} {
		text := trusttest.Must(os.ReadFile(filepath.Join("../../examples", file)))(t)
		_, err := parser.ParseBytes(text, 0)
		if strings.HasPrefix(file, "ecs") {
			err = json.Unmarshal(text, new(ecs.RegisterTaskDefinitionInput), json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true))
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
		used := regexp.MustCompile(`ROLLCALL_\w+`).FindAllString(strings.ReplaceAll(string(text), "ROLLCALL_IMAGE", ""), -1)
		for _, flag := range trusttest.Must(kong.New(command))(t).Model.Flags {
			rest := slices.DeleteFunc(slices.Clone(used), func(name string) bool { return slices.Contains(flag.Envs, name) })
			if flag.Required && len(rest) == len(used) {
				t.Errorf("%s does not set --%s", file, flag.Name)
			}
			used = rest
		}
		if len(used) > 0 {
			t.Errorf("%s sets %q, which its command does not read", file, used)
		}
	}
}

// ECS makes no log group, and stops a task whose group is missing.
func TestTheECSExamplesHaveTheirLogGroupsMade(t *testing.T) {
	guide := string(trusttest.Must(os.ReadFile("../../examples/README.md"))(t))
	for _, file := range []string{"agent.json", "collector.json"} {
		text := string(trusttest.Must(os.ReadFile(filepath.Join("../../examples/ecs", file)))(t))
		groups := regexp.MustCompile(`"awslogs-group": "([^"]+)"`).FindAllStringSubmatch(text, -1)
		if len(groups) == 0 {
			t.Errorf("%s names no log group", file)
		}
		for _, group := range groups {
			if !strings.Contains(guide, "aws logs create-log-group --log-group-name "+group[1]+" ") {
				t.Errorf("%s logs to %s, which the guide does not make", file, group[1])
			}
		}
	}
}
