//! What the approver must hear about the other runs of a home.

use crate::evidence::Outcome;
use crate::{Error, Evidence, Registry};

/// A warning for each run that left writes behind which nothing has settled since. For a rollback,
/// also one for each run that has written after the one that it `undoes`.
pub(super) fn warnings(registry: &Registry, undoes: Option<&str>) -> Result<Vec<String>, Error> {
    let (mut warnings, mut open) = (Vec::new(), Vec::<Evidence>::new());
    for path in registry.journals()? {
        let run = match Evidence::read(&path) {
            Ok(run) => run,
            Err(error) => {
                warnings
                    .push(format!("An earlier run cannot be read, and may have written: {error}"));
                continue;
            }
        };
        open.retain(|earlier| !settles(&run, earlier));
        let (header, outcome) = (&run.header, run.outcome);
        if run.remaining_writes().is_empty() {
            continue;
        } else if undoes.is_some_and(|undone| undone < header.run.as_str()) {
            let (id, targets) = (&header.run, header.targets.join(", "));
            warnings.push(format!("The later run {id} has written too, to {targets}."));
        } else if outcome != Outcome::Succeeded && header.undoes.is_none() {
            open.push(run);
        }
    }
    for run in open.iter().filter(|run| Some(&*run.header.run) != undoes) {
        let mut steps =
            Vec::from_iter(run.remaining_writes().iter().map(|call| call.step.as_str()));
        steps.dedup();
        let how = if run.outcome == Outcome::Failed {
            "FAILED"
        } else {
            "is unfinished (killed, or still running)"
        };
        warnings.push(format!(
            "WARNING: the earlier run {} of {} {how}, and the writes of {} to {} may remain.",
            run.header.run,
            run.header.playbook_id,
            steps.join(", "),
            run.header.targets.join(", ")
        ));
    }
    Ok(warnings)
}

/// Whether `later` has rolled `earlier` back, or has done its job.
fn settles(later: &Evidence, earlier: &Evidence) -> bool {
    let (header, old) = (&later.header, &earlier.header);
    match later.outcome {
        Outcome::RolledBack => header.undoes.as_ref() == Some(&old.run),
        Outcome::Succeeded => {
            header.playbook_id == old.playbook_id
                && old.targets.iter().all(|it| header.targets.contains(it))
        }
        _ => false,
    }
}

/// The id of the run that has rolled `run` back, if one has.
pub(super) fn rollback_of(registry: &Registry, run: &Evidence) -> Result<Option<String>, Error> {
    let mut all = registry.journals()?.into_iter().filter_map(|path| Evidence::read(path).ok());
    let found = all.find(|later| later.outcome == Outcome::RolledBack && settles(later, run));
    Ok(found.map(|later| later.header.run))
}
