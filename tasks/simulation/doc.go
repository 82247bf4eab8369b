// Package simulation tests scheduling as a whole. It runs the real jobtracker,
// slots and election packages on simulated nodes, with a simulated clock, network
// and catalog, and checks the promises of a job under faults.
//
// Every choice comes from one seed, so a failure replays exactly:
//
//	go test ./tasks/simulation -run Faults -seed 123   # prints what happened
//	go test ./tasks/simulation -run Faults -seeds 1000000
//	go test ./tasks/simulation -bench .
package simulation
