//! A seeded simulation of a cluster.
//!
//! The rules, the actors, membership, reconciling and the writer's plan are the ones that ship. Only Redis, the storing
//! of rows, the sockets and the clock are stand-ins. `ROLLCALL_SEEDS=0..10000` runs other seeds.

mod app;
mod archive;
mod checks;
mod invariants;
mod nodes;
mod runs;
mod settings;
mod store;
mod tabs;
mod world;
