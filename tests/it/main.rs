//! Tests of the real binary, from outside. They share one test binary, since each costs a link.

mod cluster;
mod engine;
mod roles;
mod services;
mod support;
