package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Instance is the id that an inventory gives this instance: the task's on ECS,
// and otherwise the host name, which in Kubernetes is the pod's.
func Instance(ctx context.Context) (string, error) {
	metadata := os.Getenv("ECS_CONTAINER_METADATA_URI_V4")
	if metadata == "" {
		return os.Hostname()
	}
	id, err := taskID(ctx, metadata)
	if err != nil {
		return "", fmt.Errorf("reading the ECS task's metadata: %w", err)
	}
	return id, nil
}

func taskID(ctx context.Context, metadata string) (string, error) {
	body, err := ask(ctx, metadata, "/task")
	if err != nil {
		return "", err
	}
	var task struct {
		ARN string `json:"TaskARN"`
	}
	if json.Unmarshal(body, &task) != nil || task.ARN == "" {
		return "", errors.New("it has no TaskARN")
	}
	return path.Base(task.ARN), nil
}

// AwaitReady asks a sidecar, at the address of its probes, until it is ready or
// patience has run out.
func AwaitReady(ctx context.Context, address string, patience time.Duration) error {
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(watchPeriod) {
		if _, err := ask(ctx, "http://"+address, "/readyz"); err == nil || ctx.Err() != nil || !time.Now().Before(deadline) {
			return err
		}
	}
}

func ask(ctx context.Context, base, path string) ([]byte, error) {
	c, err := newClient(base, "")
	if err != nil {
		return nil, err
	}
	defer c.transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	return c.call(ctx, http.MethodGet, path, nil)
}
