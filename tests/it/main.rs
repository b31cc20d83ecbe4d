//! Tests of the real binary, from outside. They share one test binary, since each costs a link.

mod assets;
mod clickhouse;
mod cluster;
mod commands;
mod directory;
mod engine;
mod events;
mod fallback;
mod formats;
mod fuzz;
mod import;
mod layout;
mod reports;
mod rest;
mod restart;
mod roles;
mod services;
mod socket;
mod supervision;
mod support;
mod tokens;
mod upkeep;
mod visitors;
mod watch;
