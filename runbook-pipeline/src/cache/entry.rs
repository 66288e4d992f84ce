//! Replays or records one call.

use std::sync::Arc;

use runbook_core::json::Json;
use runbook_core::secrets::{Credential, MASK};
use runbook_core::stored::{Digest, canonical, mask_json};

use super::context::CacheContext;
use super::grounds::Grounds;
use super::hidden::{self, Hidden, SecretSources};
use super::migration;
use super::mode::{Cache, CachePolicy};
use super::recording::{Recording, Replay};
use super::review::{self, Comparison};
use super::store::RecordingFile;
use crate::identity::{Identity, UnitInfo};
use crate::trajectory::{CallNode, RecordingRef};
use crate::{Error, ErrorKind};

pub(crate) struct CacheEntry<'s> {
    context: &'s CacheContext,
    node: &'s CallNode,
    policy: CachePolicy,
    turn: Option<&'s str>,
    input: Json,
    /// The unit, and where the recording belongs. `None` if the call is not recorded.
    target: Option<(Arc<UnitInfo>, RecordingFile)>,
    /// The secrets of the input and the config.
    credentials: Vec<Credential>,
    /// The outcome of the recording that was there when the call started.
    outcome_at_start: Option<Digest>,
    overwrites: bool,
    grounds: Grounds,
    /// Why it must not be recorded.
    blind_spot: Option<String>,
}

/// What a recording is good for.
enum Usable {
    Output(Json),
    /// The code may run, even where no call may be made.
    Code,
    /// With the reason.
    Nothing(String),
}

impl<'s> CacheEntry<'s> {
    /// `caller` is given for a turn that may depend on more of its unit than `input` holds.
    pub(crate) fn new<I, O>(
        context: &'s CacheContext,
        node: &'s CallNode,
        policy: CachePolicy,
        turn: Option<&'s str>,
        input: Json,
        caller: Option<&CallNode>,
    ) -> Self {
        let CacheContext { store, secrets, .. } = context;
        let unit_info = {
            let mut state = node.state();
            state.input = Some(input.clone());
            state.is_volatile = policy == CachePolicy::Volatile;
            state.unit_info.clone()
        };
        context.declared.find_in_json(&input, secrets);
        let mut credentials = secrets.credentials_in_json("input", input.node());
        if let Some(UnitInfo { identity, config, .. }) = unit_info.as_deref() {
            if let Some(config) = config {
                credentials.extend(secrets.credentials_in_json("config", config.node()));
            }
            store.note_start(&identity.unit);
        }
        let role = role(policy, turn).filter(|_| store.cache != Cache::Off);
        let blind_spot = unit_info.as_ref().and_then(|unit| unit.blind_spot::<I, O>());
        let (mut target, mut overwrites) = (None, false);
        let mut grounds = Grounds::default();
        if let (Some(unit_info), Some(mut role)) = (unit_info, role) {
            grounds = Grounds::now(&unit_info, &input, caller, secrets);
            if let Some(unit_input) = caller.and_then(|caller| caller.state().input.clone()) {
                role += &format!(" of {}", canonical(unit_input.node()));
            }
            let mut key = unit_info.identity.key(&role, &input);
            if turn.is_some() {
                let sample = context.samples.next(key);
                node.state().sample = Some(sample);
                key = sample.key();
            }
            let file = store.file(&unit_info.identity.unit, turn, key);
            overwrites = store.must_record_anew(key);
            target = Some((unit_info, file));
        }
        Self {
            context,
            node,
            policy,
            turn,
            input,
            target,
            credentials,
            outcome_at_start: None,
            overwrites,
            grounds,
            blind_spot,
        }
    }

    pub(crate) fn keeps_output(&self) -> bool {
        self.target.is_some() && self.policy == CachePolicy::Recorded
    }

    /// A turn replays without its code, so the catalog must be able to tell when a unit in it changes.
    pub(crate) fn check_traceable(&self) -> Result<(), Error> {
        if !self.node.is_in_turn || self.context.store.cache == Cache::Off {
            return Ok(());
        }
        let Some(unit_info) = self.node.state().unit_info.clone() else { return Ok(()) };
        if unit_info.identity.settings.is_some() && !self.context.units.has(&unit_info.identity) {
            return Err(ErrorKind::Usage.because(
                "it is called inside `cached`, which could not tell when its config, version or sources change\n\
                 help: list it as it is built here with `Pipeline::unit`, or move `cached` into its own runner",
            ));
        }
        Ok(())
    }

    /// Records that an llm unit has asked through a turn or another llm unit, and so may run in CI
    /// with this input. Another input may take a path that asks by itself.
    pub(crate) fn record_delegation(&self) -> Result<(), Error> {
        let Some((unit_info, file)) = &self.target else { return Ok(()) };
        let is_unrecorded = self.policy == CachePolicy::Costly && self.outcome_at_start.is_none();
        if !is_unrecorded || !self.node.has_turn_or_llm_call() {
            return Ok(());
        }
        let config = self.masked(unit_info.config.as_ref().unwrap_or(&Json::null()));
        let identity = unit_info.identity.clone();
        let recording =
            Recording::new(identity, config, self.masked(&self.input), Replay::Calls, Json::null());
        self.node.state().file = Some(file.name.clone());
        let _lock = self.context.store.lock()?;
        self.context.store.write(file, &recording)
    }

    fn masked(&self, json: &Json) -> Json {
        mask_json(json.node(), &self.context.secrets)
    }

    fn restored_output(&self, recording: &Recording) -> Result<Json, String> {
        hidden::restore(&recording.output.0, recording.secrets.as_ref(), &self.secret_sources())
    }

    fn secret_sources(&self) -> SecretSources<'_> {
        SecretSources {
            credentials: self.credentials.iter().chain(&self.context.environment).collect(),
            input: &self.input,
            config: self.target.as_ref().and_then(|(unit_info, _)| unit_info.config.as_ref()),
        }
    }

    /// The output to replay, or `None` if the code is to run. `fits` says whether its type takes one.
    pub(crate) async fn replay(
        &mut self,
        fits: &(dyn Fn(&Json) -> bool + Sync),
    ) -> Result<Option<Json>, Error> {
        let Some((unit_info, file)) = &self.target else { return Ok(None) };
        if self.overwrites {
            return self.may_run();
        }
        let store = &self.context.store;
        let mut recording = store.read(file)?;
        let outcome_at_start = recording.as_ref().map(Recording::outcome);
        let mut found_in = file.clone();
        if recording.is_none()
            && let Some((old_file, old)) = self.of_version_1(unit_info)?
        {
            (found_in, recording) = (old_file, Some(old));
        }
        if recording.is_some() {
            self.node.state().file = Some(found_in.name);
        }
        let usable = match &recording {
            Some(recording) => self.examine(recording, found_in.key, fits).await?,
            None if store.cache == Cache::Replay => {
                Usable::Nothing(self.what_changed(&unit_info.identity, file).to_owned())
            }
            None => Usable::Code,
        };
        let is_old_permit = self.policy == CachePolicy::Costly && recording.is_some();
        self.outcome_at_start =
            outcome_at_start.or(recording.filter(|_| is_old_permit).map(|old| old.outcome()));
        match usable {
            Usable::Output(output) => Ok(Some(output)),
            Usable::Nothing(why) if store.cache == Cache::Replay => {
                let help = match self.policy {
                    CachePolicy::Costly => {
                        "an llm unit runs here only once its calls are recorded: put the request in \
                        `cx.cached`, run it where CI is not set, and commit the recordings; `.deterministic(false)` lets it call the model"
                    }
                    _ => {
                        "run it where CI is not set, or with RUNBOOKS_CACHE=record, and commit the recordings"
                    }
                };
                Err(ErrorKind::Recording.because(format_args!(
                    "this run may only replay, and {why} ({})\nhelp: {help}",
                    file.path.display()
                )))
            }
            Usable::Code | Usable::Nothing(_) => self.may_run(),
        }
    }

    /// Refuses, before it costs anything, a call whose recording could not be trusted.
    fn may_run(&self) -> Result<Option<Json>, Error> {
        match &self.blind_spot {
            Some(why) if self.policy == CachePolicy::Recorded => Err(ErrorKind::Usage.because(why)),
            _ => Ok(None),
        }
    }

    fn of_version_1(&self, unit: &UnitInfo) -> Result<Option<(RecordingFile, Recording)>, Error> {
        let store = &self.context.store;
        let Some(site) = unit.site else { return Ok(None) };
        let input = if self.policy == CachePolicy::Costly { &Json::null() } else { &self.input };
        let role = role(self.policy, self.turn).unwrap_or_default();
        for identity in
            migration::old_identities(store, &unit.identity, &site, self.turn.is_some())?
        {
            let file = store.file(&identity.unit, self.turn, identity.key(&role, input));
            // Version 1 has one answer for all equal turns. A retry must not get it again.
            let recording = store.read(&file)?.filter(|_| !store.was_refused(file.key));
            let Some(recording) = recording else { continue };
            if identity.source == site.file_digest {
                migration::note(store, &site)?;
            }
            return Ok(Some((file, recording)));
        }
        Ok(None)
    }

    async fn examine(
        &self,
        recording: &Recording,
        key: Digest,
        fits: &(dyn Fn(&Json) -> bool + Sync),
    ) -> Result<Usable, Error> {
        let nothing = |why: &str| Ok(Usable::Nothing(why.to_owned()));
        match recording.replay {
            Replay::Calls if self.turn.is_none() => return Ok(Usable::Code),
            Replay::Calls => {
                return nothing(
                    "a call inside this turn failed or did not end, so it has no recording",
                );
            }
            Replay::Never => {
                return nothing(&why_never(&recording.output.0));
            }
            Replay::Output => {}
        }
        if let Some(why) = recording.grounds.why_stale(&self.grounds, &self.context.store.cache) {
            return nothing(&why);
        }
        let output = match self.restored_output(recording) {
            Ok(output) if fits(&output) => output,
            Ok(_) => return nothing("the type of the output has changed since it was recorded"),
            Err(why) => return nothing(&why),
        };
        // The nested calls join the trajectory only if the replay goes ahead.
        let trial = CallNode::detached(self.node);
        match review::compare_all(
            &recording.calls,
            &trial,
            self.context.store.is_fresh(key),
            self.context,
        )
        .await?
        {
            Comparison::Changed(why) => return Ok(Usable::Nothing(why)),
            Comparison::Failing | Comparison::Unsure if self.turn.is_none() => {
                return Ok(Usable::Code);
            }
            Comparison::Failing | Comparison::Unsure => {
                return nothing("a unit inside this turn has changed, or fails a check");
            }
            Comparison::Same => {}
        }
        let replayed = RecordingRef { key, outcome: recording.outcome() };
        self.node.mark_replayed(&recording.telemetry, Some(replayed));
        self.node.state().children = std::mem::take(&mut trial.state().children);
        self.node.state().declared = recording.declared.clone();
        self.context.declared.watch_for(&recording.declared);
        self.context.declared.find_in_json(&self.input, &self.context.secrets);
        self.node.for_each(&mut |state| {
            if let Some(sample) = state.sample {
                self.context.samples.take(sample);
            }
        });
        Ok(Usable::Output(output))
    }

    /// Why there is no recording, as far as the unit's other recordings show.
    fn what_changed(&self, identity: &Identity, file: &RecordingFile) -> &'static str {
        let input = self.masked(&self.input);
        let mut why = "there is no recording of this call";
        for other in self.context.store.others_of_unit(file) {
            if other.turn.as_deref() != self.turn || other.input.0 != input {
                continue;
            }
            if other.made_by.source != identity.source {
                why = "the unit's code has changed since this call was recorded";
            } else if other.made_by != *identity {
                return "the unit's captured variables, config, version or further sources have changed since this call was recorded";
            }
        }
        why
    }

    /// Gives the output to use instead, if another call has recorded one meanwhile: all callers must
    /// go on from the one that will be replayed.
    pub(crate) fn record(&self, output: &Json) -> Result<Option<Json>, Error> {
        let store = &self.context.store;
        let Some((unit_info, file)) = &self.target else { return Ok(None) };
        if self.policy != CachePolicy::Recorded || store.cache == Cache::Replay {
            return Ok(None);
        }
        let recording = self.recording(unit_info, output);
        let _lock = store.lock()?;
        let overwrites = self.overwrites && !store.is_fresh(file.key);
        let present = if overwrites { None } else { store.read(file)? };
        let (mut outcome, mut earlier_output) = (recording.outcome(), None);
        if let Some(present) = &present
            && present.replay == Replay::Output
            && Some(present.outcome()) != self.outcome_at_start
            && let Ok(output) = self.restored_output(present)
        {
            outcome = present.outcome();
            earlier_output = Some(output);
        }
        // A file with the same outcome is left alone, so that a run changes nothing in git.
        if present.is_none_or(|present| present.outcome() != outcome) {
            store.write(file, &recording)?;
        }
        store.note_fresh(file.key)?;
        let mut state = self.node.state();
        state.file = Some(file.name.clone());
        state.recording = Some(RecordingRef { key: file.key, outcome });
        if recording.replay == Replay::Never {
            state.why_never_replayed = Some(why_never(&recording.output.0));
        }
        Ok(earlier_output)
    }

    fn recording(&self, UnitInfo { identity, config, .. }: &UnitInfo, output: &Json) -> Recording {
        let secrets = &self.context.secrets;
        let (mut replay, mut stored, mut needs) = (Replay::Calls, Json::null(), None);
        // An output that rests on a handled error would replay that error for ever.
        if self.node.all_calls_passed() && (self.turn.is_some() || !self.node.has_volatile_call()) {
            (replay, stored, needs) = match hidden::hide(output, &self.secret_sources(), secrets) {
                Hidden::Restorable { output, needs } => (Replay::Output, output, needs),
                Hidden::Lossy(output) => (Replay::Never, output, None),
            };
        }
        let config = config.as_ref().map_or_else(Json::null, |config| self.masked(config));
        let mut recording =
            Recording::new(identity.clone(), config, self.masked(&self.input), replay, stored);
        recording.turn = self.turn.map(String::from);
        recording.grounds = self.grounds.clone();
        recording.secrets = needs;
        self.node.for_each(&mut |state| recording.declared.extend(&state.declared));
        recording.telemetry = self.node.telemetry(secrets);
        recording.calls = review::calls_under(self.node, self.context);
        recording
    }
}

/// What tells apart the recordings of one call. `None` if it has none.
fn role(policy: CachePolicy, turn: Option<&str>) -> Option<String> {
    match (policy, turn) {
        (CachePolicy::Recorded, Some(label)) => Some(format!("turn {label}")),
        (CachePolicy::Recorded, None) => Some("output".to_owned()),
        (CachePolicy::Costly, _) => Some("calls".to_owned()),
        (CachePolicy::Live | CachePolicy::Volatile, _) => None,
    }
}

fn why_never(stored: &Json) -> String {
    let text = stored.node().compact();
    let before: Vec<char> = text.split(MASK).next().unwrap_or_default().chars().collect();
    let near: String = before[before.len().saturating_sub(30)..].iter().collect();
    format!("the output holds a secret of its own, at `{near}{MASK}`, so it is never replayed")
}
