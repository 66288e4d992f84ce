//! The real `cargo test`, on throwaway crates.

mod app;
mod billing;
mod build_errors;
mod by_hand;
mod combined_junit;
mod docs;
mod failing_code;
mod flow;
mod functions;
mod in_process;
mod libtest;
mod lifecycle;
mod only_failed;
mod openapi;
mod outbound;
mod pipeline_edits;
mod pipelines;
mod rebuild;
mod recording;
mod requests;
mod shared;
mod shared_pass;
mod snapshots;
