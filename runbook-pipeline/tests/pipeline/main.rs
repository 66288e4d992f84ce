//! Pipelines through their public interface, with real files.

mod cache;
mod case_files;
mod composing;
mod echo;
mod keys;
mod nesting;
mod recordings;
mod secrets;
mod telemetry;
mod units;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use runbook_pipeline::prelude::*;
use runbook_pipeline::{Config, Data, Run};
use serde::Serialize;

/// The names of what has run.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

/// What has run changes no output, so a unit that captures the log has the same key each time.
impl Serialize for Log {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit()
    }
}

impl Log {
    fn note(&self, what: impl ToString) {
        self.0.lock().unwrap().push(what.to_string());
    }

    fn take(&self) -> String {
        std::mem::take(&mut *self.0.lock().unwrap()).join(" ")
    }
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    async fn run<I: Data, O: Data, C: Config>(
        &self,
        cache: Cache,
        pipeline: &Pipeline<I, O, C>,
        input: I,
    ) -> Run<O> {
        pipeline.clone().recordings(self.0.path()).cache(cache).run(input).await
    }

    async fn record<I: Data, O: Data, C: Config>(&self, unit: &Unit<I, O, C>, input: I) -> Run<O> {
        self.run(Cache::Record, &Pipeline::of(unit.clone()), input).await
    }

    async fn replay<I: Data, O: Data, C: Config>(&self, unit: &Unit<I, O, C>, input: I) -> Run<O> {
        self.run(Cache::Replay, &Pipeline::of(unit.clone()), input).await
    }

    fn files(&self) -> Vec<PathBuf> {
        let units =
            self.0.path().read_dir().unwrap().flat_map(|unit| unit.unwrap().path().read_dir());
        let mut files: Vec<_> = units.flatten().map(|file| file.unwrap().path()).collect();
        files.sort();
        files
    }

    fn text(&self) -> String {
        self.files().iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
    }
}

#[track_caller]
fn error_of<O: std::fmt::Debug>(run: &Run<O>) -> String {
    run.output.as_ref().unwrap_err().to_string()
}

#[track_caller]
fn assert_shows(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in:\n{}", text.to_string());
}

fn double(log: &Log) -> Unit<i64, i64> {
    let log = log.clone();
    unit!("double", async move |number: i64, _cx: &Ctx| {
        log.note("double");
        Ok(number * 2)
    })
}
