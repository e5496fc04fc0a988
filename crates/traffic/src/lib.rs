//! Clients, servers and workloads, given a transport and a clock.
