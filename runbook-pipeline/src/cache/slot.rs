//! One call's dealings with the cache.

use std::sync::Arc;

use runbook_core::json::Json;
use runbook_core::secrets::{Credential, MASK};
use runbook_core::stored::{Digest, mask_json};

use super::hidden::{self, Hidden, SecretSources};
use super::nested::{Nested, Standing};
use super::recording::{Recording, Replay};
use super::store::Place;
use super::{Identity, Maker, Policy};
use crate::scope::Scope;
use crate::trajectory::Node;
use crate::{Cache, Error, ErrorKind};

pub(crate) struct Slot<'s> {
    scope: &'s Scope,
    policy: Policy,
    turn: Option<&'s str>,
    input: Json,
    /// The unit, and where the recording belongs. `None` if there is to be none.
    target: Option<(Arc<Maker>, Place)>,
    /// Those of the input and the config.
    credentials: Vec<Credential>,
    /// The outcome of the recording that was there at the start.
    seen: Option<Digest>,
    overwrites: bool,
}

/// What a recording is good for.
enum Use {
    Output(Json),
    /// The code may run, even where no call may be made.
    Code,
    Nothing(String),
}

impl<'s> Slot<'s> {
    pub(crate) fn new(
        scope: &'s Scope,
        policy: Policy,
        turn: Option<&'s str>,
        input: Json,
    ) -> Self {
        let store = &scope.run.store;
        let maker = {
            let mut state = scope.node.state();
            (state.input, state.is_volatile) = (Some(input.clone()), policy == Policy::Volatile);
            state.maker.clone()
        };
        let mut credentials = scope.run.secrets.credentials_in_json("input", input.node());
        if let Some(Maker { identity, config }) = maker.as_deref() {
            credentials.extend(
                config.iter().flat_map(|config| {
                    scope.run.secrets.credentials_in_json("config", config.node())
                }),
            );
            store.note_start(&identity.unit);
        }
        // That a unit asks through recorded calls is true of it, whatever its input.
        let input = if policy == Policy::Costly { Json::null() } else { input };
        let role = match (policy, turn) {
            _ if store.cache == Cache::Off => None,
            (Policy::Recorded, Some(label)) => Some(format!("turn {label}")),
            (Policy::Recorded, None) => Some("output".to_owned()),
            (Policy::Costly, _) => Some("calls".to_owned()),
            (Policy::Live | Policy::Volatile, _) => None,
        };
        let target = maker.zip(role).map(|(maker, role)| {
            let place = store.place(&maker.identity.unit, turn, maker.identity.key(&role, &input));
            (maker, place)
        });
        let overwrites = target.as_ref().is_some_and(|(_, place)| store.is_due(place.key));
        Self { scope, policy, turn, input, target, credentials, seen: None, overwrites }
    }

    pub(crate) fn keeps_output(&self) -> bool {
        self.target.is_some() && self.policy == Policy::Recorded
    }

    /// A turn replays without its code, so the catalog must be able to tell when a unit in it changes.
    pub(crate) fn check_traceable(&self) -> Result<(), Error> {
        let (run, node) = (&self.scope.run, &self.scope.node);
        let maker =
            node.state().maker.clone().filter(|_| node.is_in_turn && run.store.cache != Cache::Off);
        if maker.is_some_and(|own| {
            own.identity.settings.is_some() && run.catalog.with_identity(&own.identity).is_none()
        }) {
            return Err(ErrorKind::Usage.because(
                "it is called inside `cached`, which could not tell when its config, version or sources change\n\
                 help: list it as it is built here with `Pipeline::unit`, or move `cached` into its own runner",
            ));
        }
        Ok(())
    }

    /// Notes that an llm unit has asked through a turn or another llm unit, and so may run in CI.
    pub(crate) fn vouch(&self) -> Result<(), Error> {
        let store = &self.scope.run.store;
        let is_due =
            self.policy == Policy::Costly && self.seen.is_none() && self.scope.node.delegates();
        let Some((maker, place)) = self.target.as_ref().filter(|_| is_due) else { return Ok(()) };
        let config =
            mask_json(maker.config.as_ref().unwrap_or(&self.input).node(), &self.scope.run.secrets);
        let _lock = store.lock()?;
        store.write(
            place,
            &Recording::new(
                maker.identity.clone(),
                config,
                Json::null(),
                Replay::Calls,
                Json::null(),
            ),
        )
    }

    fn secret_sources(&self) -> SecretSources<'_> {
        SecretSources {
            credentials: self.credentials.iter().chain(&self.scope.run.environment).collect(),
            input: &self.input,
            config: self.target.as_ref().and_then(|(maker, _)| maker.config.as_ref()),
        }
    }

    /// The output to replay, or `None` if the code is to run. `fits` says whether its type takes one.
    pub(crate) async fn replay(
        &mut self,
        fits: &(dyn Fn(&Json) -> bool + Sync),
    ) -> Result<Option<Json>, Error> {
        let Some((maker, place)) = self.target.as_ref().filter(|_| !self.overwrites) else {
            return Ok(None);
        };
        let store = &self.scope.run.store;
        let recording = store.read(place)?;
        let usable = match &recording {
            Some(recording) => self.examine(recording, place.key, fits).await?,
            None if store.cache == Cache::Replay => {
                Use::Nothing(self.what_changed(&maker.identity, place))
            }
            None => Use::Code,
        };
        self.seen = recording.map(|recording| recording.outcome());
        match usable {
            Use::Output(output) => Ok(Some(output)),
            Use::Nothing(why) if store.cache == Cache::Replay => {
                let help = match self.policy {
                    Policy::Costly => {
                        "an llm unit runs here only once its calls are recorded: put the request in \
                        `cx.cached`, run it where CI is not set, and commit the recordings; `.deterministic(false)` lets it call the model"
                    }
                    _ => {
                        "run it where CI is not set, or with RUNBOOKS_CACHE=record, and commit the recordings"
                    }
                };
                Err(ErrorKind::Recording.because(format_args!(
                    "this run may only replay, and {why} ({})\nhelp: {help}",
                    place.path.display()
                )))
            }
            Use::Code | Use::Nothing(_) => Ok(None),
        }
    }

    async fn examine(
        &self,
        recording: &Recording,
        key: Digest,
        fits: &(dyn Fn(&Json) -> bool + Sync),
    ) -> Result<Use, Error> {
        let nothing = |why: &str| Ok(Use::Nothing(why.to_owned()));
        match recording.replay {
            Replay::Calls if self.turn.is_none() => return Ok(Use::Code),
            Replay::Calls => {
                return nothing(
                    "a call inside this turn failed or did not end, so it has no recording",
                );
            }
            Replay::Never => {
                return nothing(&self.why_never(&recording.output.0));
            }
            Replay::Output => {}
        }
        let output = match hidden::restore(
            &recording.output.0,
            recording.secrets.as_ref(),
            &self.secret_sources(),
        ) {
            Ok(output) if fits(&output) => output,
            Ok(_) => {
                return nothing("the type of the output has changed since it was recorded");
            }
            Err(why) => return nothing(&why),
        };
        let (node, trial) = (&self.scope.node, Node::beside(&self.scope.node));
        match Nested::review(&recording.calls, &trial, &self.scope.run).await? {
            Standing::Changed(why) => return Ok(Use::Nothing(why)),
            Standing::Failing | Standing::Unsure if self.turn.is_none() => return Ok(Use::Code),
            Standing::Failing | Standing::Unsure => {
                return nothing("a unit inside this turn has changed, or fails a check");
            }
            Standing::Same => {}
        }
        node.replayed(&recording.telemetry, Some((key, recording.outcome())));
        node.state().children = std::mem::take(&mut trial.state().children);
        Ok(Use::Output(output))
    }

    fn why_never(&self, stored: &Json) -> String {
        let text = stored.node().compact();
        let before: Vec<char> = text.split(MASK).next().unwrap_or_default().chars().collect();
        let near: String = before[before.len().saturating_sub(30)..].iter().collect();
        format!("the output holds a secret of its own, at `{near}{MASK}`, so it is never replayed")
    }

    fn what_changed(&self, identity: &Identity, place: &Place) -> String {
        let input = mask_json(self.input.node(), &self.scope.run.secrets);
        let others = self.scope.run.store.beside(place);
        let others =
            others.filter(|other| other.turn.as_deref() == self.turn && other.input.0 == input);
        let (mut source, mut settings) = (false, false);
        for other in others {
            source |= other.made_by.source != identity.source;
            settings |= other.made_by.source == identity.source && other.made_by != *identity;
        }
        match (settings, source) {
            (true, _) => "the unit's config, version or further sources have changed since this call was recorded",
            (_, true) => "the unit's file has changed since this call was recorded",
            _ => "there is no recording of this call",
        }
        .to_owned()
    }

    /// Gives the output to use instead, if another call has recorded one meanwhile: all callers must
    /// go on from the one that will be replayed.
    pub(crate) fn record(&self, output: &Json) -> Result<Option<Json>, Error> {
        let (run, node) = (&self.scope.run, &self.scope.node);
        let records = self.policy == Policy::Recorded && run.store.cache != Cache::Replay;
        let Some((maker, place)) = self.target.as_ref().filter(|_| records) else {
            return Ok(None);
        };
        let recording = self.recording(maker, output);
        let _lock = run.store.lock()?;
        let overwrites = self.overwrites && !run.store.is_fresh(place.key);
        let present = if overwrites { None } else { run.store.read(place)? };
        let earlier = present.as_ref().filter(|present| {
            present.replay == Replay::Output && Some(present.outcome()) != self.seen
        });
        let earlier = earlier.and_then(|earlier| {
            let output = hidden::restore(
                &earlier.output.0,
                earlier.secrets.as_ref(),
                &self.secret_sources(),
            )
            .ok()?;
            Some((earlier.outcome(), output))
        });
        let outcome = earlier.as_ref().map_or_else(|| recording.outcome(), |earlier| earlier.0);
        // A file that says the same stays, so that a run changes nothing in git.
        if present.is_none_or(|present| present.outcome() != outcome) {
            run.store.write(place, &recording)?;
        }
        run.store.note_fresh(place.key);
        node.state().recording = Some((place.key, outcome));
        node.state().withheld =
            (recording.replay == Replay::Never).then(|| self.why_never(&recording.output.0));
        Ok(earlier.map(|(_, output)| output))
    }

    fn recording(&self, Maker { identity, config }: &Maker, output: &Json) -> Recording {
        let (run, node) = (&self.scope.run, &self.scope.node);
        // An output that rests on a handled error would replay that error for ever.
        let is_settled = node.is_settled() && (self.turn.is_some() || !node.has_volatile_call());
        let (replay, output, secrets) =
            match is_settled.then(|| hidden::hide(output, &self.secret_sources(), &run.secrets)) {
                Some(Hidden::Restorable { output, needs }) => (Replay::Output, output, needs),
                Some(Hidden::Lossy(output)) => (Replay::Never, output, None),
                None => (Replay::Calls, Json::null(), None),
            };
        let mask = |json: &Json| mask_json(json.node(), &run.secrets);
        let config = config.as_ref().map_or_else(Json::null, mask);
        let mut recording =
            Recording::new(identity.clone(), config, mask(&self.input), replay, output);
        (recording.turn, recording.secrets) = (self.turn.map(String::from), secrets);
        (recording.telemetry, recording.calls) =
            (node.telemetry(&run.secrets), Nested::under(node, run));
        recording
    }
}
