// Package localstack tests the whole stack, as the CDK deploys it on LocalStack.
// Its tests have the build tag stack, and the one under load also has the tag load.
//
// LocalStack's own rules, schedule and queue mappings drive the real functions.
// The package server starts it, with the Python in the folder plugins, and cmd
// is make localstack. docs/localstack.md says what it does not judge.
//
// LocalStack does not enforce IAM. So the functions and each kind of user call
// through a proxy, which refuses whatever the template's policies do not allow.
// The proxy can also hold a call up, or lose its reply.
package localstack
