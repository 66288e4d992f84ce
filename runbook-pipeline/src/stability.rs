//! How much the outputs of repeated runs differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use crate::run::Host;
use crate::{Cache, Config, Data, Error, ErrorKind, Pipeline, Run, Unit};

/// The same input, run several times. `Display` gives a line for each run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stability<O> {
    /// In the order in which they ran.
    pub samples: Vec<Sample<O>>,
    /// A sample below it is an outlier.
    pub threshold: f64,
}

/// One run among several.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sample<O> {
    /// Its output and telemetry.
    pub run: Run<O>,
    /// The mean of its output's similarity to each other run's, from 0 to 1. For an error it is 0.
    pub similarity: f64,
}

impl<O> Stability<O> {
    /// The runs that failed, or are below the threshold.
    pub fn outliers(&self) -> Vec<&Sample<O>> {
        self.samples.iter().filter(|sample| self.is_outlier(sample)).collect()
    }

    /// The mean similarity of all pairs.
    pub fn mean(&self) -> f64 {
        mean(self.samples.iter().map(|sample| sample.similarity))
    }

    fn is_outlier(&self, sample: &Sample<O>) -> bool {
        sample.run.output.is_err()
            || sample.similarity.is_nan()
            || sample.similarity < self.threshold
    }
}

impl<I: Data + Clone, O: Data, C: Config> Unit<I, O, C> {
    /// As [`Pipeline::stability`].
    pub async fn stability(&self, input: I, runs: usize) -> Result<Stability<O>, Error> {
        Pipeline::of(self.clone()).stability(input, runs).await
    }
}

impl<I: Data + Clone, O: Data, C: Config> Pipeline<I, O, C> {
    /// Runs it `runs` times, one after another and with the cache off.
    ///
    /// It fails with fewer than two runs, and under [`Cache::Replay`], where no call may be made.
    pub async fn stability(&self, input: I, runs: usize) -> Result<Stability<O>, Error> {
        if runs < 2 {
            return Err(ErrorKind::Usage.because("stability needs at least two runs"));
        }
        if self.settings.cache(&Host::default())? == Cache::Replay {
            let why = "this run may only replay, and stability makes real calls\nhelp: set RUNBOOKS_CACHE=off";
            return Err(ErrorKind::Recording.because(why));
        }
        let (live, mut done) = (self.clone().cache(Cache::Off), Vec::new());
        for _ in 0..runs {
            done.push(live.run(input.clone()).await);
        }
        let with_json = |run| {
            let output: &O = Result::as_ref(run).ok()?;
            Some((output, serde_json::to_value(output).ok()?))
        };
        let outputs: Vec<_> = done.iter().map(|run| with_json(&run.output)).collect();
        let between = |a: usize, b: usize| match (&outputs[a], &outputs[b], &self.entry.similarity)
        {
            (Some(a), Some(b), Some(measure)) => measure(a.0, b.0),
            (Some(a), Some(b), None) => similarity(&a.1, &b.1),
            _ => 0.0,
        };
        let mut similarities = Vec::new();
        for run in 0..runs {
            let others = (0..runs).filter(|&other| other != run);
            similarities.push(mean(others.map(|other| between(run, other))));
        }
        let samples =
            done.into_iter().zip(similarities).map(|(run, similarity)| Sample { run, similarity });
        Ok(Stability { samples: samples.collect(), threshold: self.entry.outlier_threshold })
    }
}

/// Texts by the words that they share, numbers by their ratio, and the rest by the mean of its parts.
fn similarity(a: &Value, b: &Value) -> f64 {
    let of_parts =
        |a: Option<&Value>, b: Option<&Value>| a.zip(b).map_or(0.0, |(a, b)| similarity(a, b));
    match (a, b) {
        _ if a == b => 1.0,
        (Value::String(a), Value::String(b)) => shared_words(a, b),
        (Value::Number(a), Value::Number(b)) => {
            let (a, b) = (a.as_f64().unwrap_or_default(), b.as_f64().unwrap_or_default());
            if a == b { 1.0 } else { (a / b).min(b / a).max(0.0) }
        }
        (Value::Array(a), Value::Array(b)) => {
            mean((0..a.len().max(b.len())).map(|at| of_parts(a.get(at), b.get(at))))
        }
        (Value::Object(a), Value::Object(b)) => {
            let keys: BTreeSet<&String> = a.keys().chain(b.keys()).collect();
            mean(keys.into_iter().map(|key| of_parts(a.get(key), b.get(key))))
        }
        _ => 0.0,
    }
}

/// Dice's coefficient, ignoring letter case and punctuation.
fn shared_words(a: &str, b: &str) -> f64 {
    let mut counts: BTreeMap<String, [usize; 2]> = BTreeMap::new();
    for (side, text) in [a, b].into_iter().enumerate() {
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            counts.entry(word.to_lowercase()).or_default()[side] += 1;
        }
    }
    let shared: usize = counts.values().map(|[a, b]| 2 * a.min(b)).sum();
    shared as f64 / counts.values().flatten().sum::<usize>().max(1) as f64
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

impl<O> fmt::Display for Stability<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (runs, outliers) = (self.samples.len(), self.outliers().len());
        write!(
            f,
            "{runs} runs, mean similarity {:.2}, outliers below {}: {outliers}",
            self.mean(),
            self.threshold
        )?;
        for sample in &self.samples {
            let Run { output, trajectory } = &sample.run;
            let shown = output
                .as_ref()
                .map_or_else(Error::to_string, |_| trajectory.output.clone().unwrap_or_default());
            let sign = if self.is_outlier(sample) { '✕' } else { '✓' };
            let line =
                format!("{sign} {:.2} {shown} ({})", sample.similarity, trajectory.summary());
            write!(f, "\n{}", runbook_core::diagnostic::printable(&line))?;
        }
        Ok(())
    }
}
