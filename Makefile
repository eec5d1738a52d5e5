# build and demo need only Go. The race detector needs a C compiler, and the tests need openssl.
# The CDK needs Node.js, and LocalStack needs Python 3.13. micromamba, if it is there, installs those two into .tools.
# lint, vet and test-eval-tools need Python 3.11 to 3.13 with venv, or else micromamba.
# The console's test uses the system's Chromium or Chrome; on Debian it fetches one if there is none.
MODULES := . interop infra/cdk
LINT_VERSION := v2.15.0
LINT := $(CURDIR)/.tools/golangci-lint-$(LINT_VERSION)/golangci-lint
PYTHON_LINT := $(CURDIR)/.tools/python-lint
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.PHONY: build demo screenshot test test-others lint vet clean chromium python-lint

build:
	CGO_ENABLED=0 go build -trimpath -o bin/rollcall ./cmd/rollcall

demo: build
	@bin/rollcall demo

# Pictures of every page go to .tools/screenshots, and the README's to docs.
screenshot: chromium
	mkdir -p .tools/screenshots
	go -C interop test ./browser -count=1 -screenshots "$(CURDIR)/.tools/screenshots"
	cp .tools/screenshots/fleet-1280-light.png docs/console.png

# The stack's tests mostly wait, so the others run beside them.
test: node
	$(MAKE) -j2 test-stack test-others

test-others: chromium
	@$(if $(RACE),,echo "No C compiler was found, so the tests run without the race detector.")
	go test $(RACE) -timeout 20m ./...
	go test -timeout 20m -run Large ./lib/ledger ./lib/service # too slow for the race detector
	cd interop && go test ./...
	$(MAKE) test-opa test-cdk

chromium:
	@interop/browser/get-chromium "$(CURDIR)/.tools/chromium"

lint: $(LINT) python-lint
	go run ./tools/imports
	for module in $(MODULES); do (cd $$module && "$(LINT)" run ./...) || exit 1; done
	"$(PYTHON_LINT)/bin/ruff" check
	"$(PYTHON_LINT)/bin/ruff" format --diff

vet: python-lint
	for module in $(MODULES); do (cd $$module && go vet -tags stack,load,opa,bench,evaltools ./... && go mod tidy -diff) || exit 1; done
	"$(PYTHON_LINT)/bin/python" -m mypy

python-lint:
	@tools/python-env "$(PYTHON_LINT)" tools/python-lint.txt

$(LINT):
	GOBIN="$(dir $(LINT))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

clean: localstack-down
	rm -rf bin dist .tools infra/cdk/cdk.out

# Releases. The same commit and version of Go give the same bytes.
PLATFORMS ?= $(foreach system,linux darwin windows,$(system)/amd64 $(system)/arm64)
VULN_VERSION := v1.10.0
VULN := $(CURDIR)/.tools/govulncheck-$(VULN_VERSION)/govulncheck

.PHONY: dist test-install vuln

# Nobody's own settings may reach a release.
dist test-install: export CGO_ENABLED = 0
dist test-install: export GOFLAGS = -mod=readonly
dist test-install: export GOWORK = off
dist test-install: export GOAMD64 = v1
dist test-install: export GOARM64 = v8.0
release = GOOS=$(patsubst %/,%,$(dir $(1))) GOARCH=$(notdir $(1)) go build -trimpath -buildvcs=true -ldflags=-s -o $(2)/ ./cmd/rollcall

dist: functions
	rm -rf dist .tools/dist
	$(foreach platform,$(PLATFORMS),$(call release,$(platform),.tools/dist/$(platform)) &&) true
	go run ./tools/pack dist $(PLATFORMS:%=.tools/dist/%/rollcall*) $(FUNCTIONS:%=bin/lambda/%/bootstrap)

test-install:
	rm -rf .tools/$@
	$(call release,$(shell go env GOHOSTOS)/$(shell go env GOHOSTARCH),.tools/$@)
	go run ./tools/pack .tools/$@ .tools/$@/rollcall
	tools/try-install .tools/$@/*.tar.gz

# It needs to reach vuln.go.dev.
vuln: $(VULN)
	for module in $(MODULES); do "$(VULN)" -C $$module ./... || exit 1; done

$(VULN):
	GOBIN="$(dir $(VULN))" go install golang.org/x/vuln/cmd/govulncheck@$(VULN_VERSION)

# What make test only samples. docs/reliability.md has the method.
SCHEDULES ?= 100000
STORMS ?= 2000
FAULTS = GOGC=400 go test ./faulttest -count=1 -timeout 0 -v -thorough

.PHONY: bench-hanging test-sizes test-faults test-schedules test-storms test-crashes test-full-disk

test-sizes:
	$(FAULTS) -run TheProgram/sizes -deployments 10000

bench-hanging:
	CGO_ENABLED=0 go build -o .tools/$@/rollcall ./cmd/rollcall
	go test ./faulttest -run '^$$' -bench HangingCollectors -benchtime 5x -binary "$(CURDIR)/.tools/$@/rollcall"

test-faults:
	$(FAULTS) -run 'EveryCall|EveryRow'

test-schedules:
	$(FAULTS) -run Schedules -schedules $(SCHEDULES)

test-storms:
	$(FAULTS) -run Storms -storms $(STORMS)

test-crashes:
	$(FAULTS) -run TheProgram -kills 200

# Linux only. The file system is private to the test, and gone when it ends.
test-full-disk:
	mkdir -p .tools/small-disk
	unshare -rm sh -c 'mount -t tmpfs -o size=16m tmpfs .tools/small-disk && $(FAULTS) -run TheProgram/disk -small-disk "$$PWD/.tools/small-disk"'

# docs/performance.md has the method, and what ONLY may name.
.PHONY: bench

bench: export CGO_ENABLED = 0
bench: functions
	go build -trimpath -tags lambda.norpc -o .tools/bench/ ./cmd/rollcall ./functions/...
	go -C interop build -o ../.tools/bench/ ./bench/timed
	go -C interop test -tags bench ./bench -run '^$$' -bench All -benchtime 1x -timeout 0 \
		-programs "$(CURDIR)/.tools/bench" -functions "$(CURDIR)/bin/lambda" -only '$(ONLY)'

# Real OPA servers. OPA is built from its own module, so it stays out of go.mod.
OPA_VERSION := v1.22.4
OPA_DIR := $(CURDIR)/.tools/opa-$(OPA_VERSION)
OPA_TEST = PATH="$(OPA_DIR):$(CURDIR)/.tools/$@:$$PATH" go test -tags opa -count=1 ./opatest

.PHONY: test-opa bench-gates

test-opa: $(OPA_DIR)/opa
	go build $(RACE) -o .tools/$@/rollcall ./cmd/rollcall
	$(OPA_TEST)

bench-gates: $(OPA_DIR)/opa
	CGO_ENABLED=0 go build -o .tools/$@/rollcall ./cmd/rollcall
	$(OPA_TEST) -run '^$$' -bench . -benchtime 100x
	go test ./lib/collector -run '^$$' -bench Collect -benchtime 1x

$(OPA_DIR)/opa:
	CGO_ENABLED=0 GOBIN="$(OPA_DIR)" go install github.com/open-policy-agent/opa@$(OPA_VERSION)

# The real evaluation tools, which take 2 GB. ONLY=garak runs just one. docs/evaluation.md has the method.
.PHONY: test-eval-tools

test-eval-tools:
	go build -o .tools/$@/rollcall ./cmd/rollcall
	PATH="$(CURDIR)/.tools/$@:$$PATH" go test -tags evaltools -count=1 -timeout 1h ./test/evaltools -v -only '$(ONLY)'

# The stack on AWS. docs/aws.md lists the settings, which stack.mk can keep from one deployment to the next.
-include stack.mk
FUNCTIONS := materialize verify evidence
CDK_VERSION := 2.1149.0
CDK := .tools/aws-cdk/node_modules/.bin/cdk
export PATH := $(PATH):$(CURDIR)/.tools/node/bin:$(CURDIR)/.tools/chromium

option = $(if $(strip $(2)),-$(1) '$(strip $(2))')
STACK_FLAGS = $(strip $(call option,root-key,$(ROOT_KEY)) $(call option,stack,$(STACK)) $(call option,stage,$(STAGE)) \
	$(call option,retention-days,$(RETENTION_DAYS)) $(call option,verify-memory,$(VERIFY_MEMORY)) \
	$(call option,verify-concurrency,$(VERIFY_CONCURRENCY)) \
	$(call option,contract-keys,$(CONTRACT_KEYS)) $(call option,ledger-keys,$(LEDGER_KEYS)) \
	$(call option,subnets,$(SUBNETS)) $(call option,security-groups,$(SECURITY_GROUPS)) \
	$(call option,workload-accounts,$(WORKLOAD_ACCOUNTS)) $(call option,authority-keys,$(AUTHORITY_KEYS)) \
	$(call option,gate-deployments,$(GATE_DEPLOYMENTS)) \
	$(call option,github-subjects,$(GITHUB_SUBJECTS)) $(call option,github-signs,$(GITHUB_SIGNS)))
SYNTH = rm -rf infra/cdk/cdk.out && .tools/cdk-app -functions $(1) -out infra/cdk/cdk.out $(STACK_FLAGS)

build-functions = for name in $(FUNCTIONS); do \
		CGO_ENABLED=0 $(2) go build -trimpath -buildvcs=false -tags lambda.norpc -ldflags=-s -o $(1)/$$name/bootstrap ./functions/$$name || exit 1; \
	done

.PHONY: functions host-functions synth deploy test-cdk cdk-app cdk-cli node

functions:
	$(call build-functions,bin/lambda,GOOS=linux GOARCH=arm64)

# LocalStack runs the functions as processes of this machine.
host-functions:
	$(call build-functions,.tools/host-functions)

synth: functions cdk-app
	$(call SYNTH,bin/lambda) $(if $(ROOT_KEY),,-example)

# It synthesizes afresh, and never with -example. The env file of make localstack sets ROLLCALL_LOCALSTACK.
deploy: $(if $(ROLLCALL_LOCALSTACK),host-functions,functions) cdk-app cdk-cli
	$(call SYNTH,$(if $(ROLLCALL_LOCALSTACK),.tools/host-functions,bin/lambda))
	$(CDK) deploy --app infra/cdk/cdk.out $(CDK_FLAGS)

test-cdk: node
	go -C infra/cdk test ./...

cdk-cli: node
	@grep -qs '"version": "$(CDK_VERSION)"' .tools/aws-cdk/node_modules/aws-cdk/package.json && test -x $(CDK) || \
		npm install --prefix .tools/aws-cdk --ignore-scripts --no-audit --no-fund --save-exact aws-cdk@$(CDK_VERSION)

cdk-app: node
	go -C infra/cdk build -buildvcs=false -o ../../.tools/cdk-app ./app

node:
	@command -v node >/dev/null || { command -v micromamba >/dev/null && micromamba create -y -q -p "$(CURDIR)/.tools/node" -c conda-forge nodejs=22; } || \
		{ echo "The AWS CDK needs Node.js 22 or later. Install it from nodejs.org or your package manager, or install micromamba." >&2; exit 1; }

# The stack on LocalStack, with no account. See docs/localstack.md. Port 0 is any free one.
LOCALSTACK_PORT ?= 0
# With the flags of build, it needs nothing compiled twice.
LOCALSTACK := CGO_ENABLED=0 go run -trimpath ./localstack/cmd

.PHONY: localstack localstack-down localstack-tools localstack-python test-stack test-stack-load

localstack: build localstack-tools
	@$(LOCALSTACK) -port '$(LOCALSTACK_PORT)' up

localstack-down:
	@$(LOCALSTACK) down

localstack-tools: localstack-python host-functions cdk-app cdk-cli

localstack-python:
	@tools/python-env "$(CURDIR)/.tools/localstack-python" localstack/pins/requirements.txt 3.13

# The released commit's stack, which a test deploys and then updates.
RELEASED_STACK := .tools/released-stack

$(RELEASED_STACK)/cdk-app:
	rm -rf $(@D) && mkdir -p $(@D)/source
	git archive -o $(@D)/source.tar 2b3ef98e871a0dfb580265a05227b1df40684464
	tar -xf $(@D)/source.tar -C $(@D)/source
	cd $(@D)/source && $(call build-functions,../host-functions)
	go -C $(@D)/source/infra/cdk build -buildvcs=false -o ../../../cdk-app ./app

# Each test starts a LocalStack of its own.
test-stack: localstack-tools
	go test -tags stack -count=1 -timeout 30m -run Stack ./cmd/rollcall
	go test -tags stack -count=1 -timeout 30m ./localstack/... ./lib/port/aws/...

test-stack-load: localstack-tools
	go test -tags stack,load -count=1 -timeout 1h -v -run Load ./localstack

# Each fuzz target in turn. An input that fails is saved under testdata/fuzz, where it is a test.
FUZZTIME ?= 10m
FUZZPACKAGES ?= ./...

.PHONY: fuzz

fuzz:
	list=$$(go test -list '^Fuzz' $(FUZZPACKAGES)) || { echo "$$list"; exit 1; }; \
	echo "$$list" | awk '/^Fuzz/ { names[$$1] } /^ok/ { for (name in names) print $$2, name; split("", names) }' | while read -r package name; do \
		echo "$$name"; go test $$package -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 0 $(FUZZFLAGS) || exit 1; \
	done
