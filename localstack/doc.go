// Package localstack tests the whole stack on a stand-in for AWS. Its tests have
// the build tag stack.
//
// The suite synthesizes the production template, creates its resources on the
// endpoint in ROLLCALL_TEST_ENDPOINT (by default a moto of its own), and runs the
// real functions and command line against them. It plays the parts of Lambda, of
// the schedule, and of the AWS services that send events.
//
// No stand-in enforces IAM. So each caller has its own access key, and a proxy
// refuses every call that the template's policies do not allow.
package localstack
