//! The tests of a target that its arguments select.

use std::sync::Arc;

use runbook_runner::probe::Probing;
use runbook_runner::record::NotPassed;
use runbook_runner::{LoadedRunbook, PipelineCase, Selection};

use crate::arguments::Arguments;
use crate::registry::PlainTest;

/// They run in the order of the fields.
pub(crate) struct Tests {
    pub(crate) plain: Vec<(&'static str, &'static PlainTest)>,
    pub(crate) cases: Vec<(String, PipelineCase)>,
    /// In the order of the selection's jobs.
    pub(crate) cells: Vec<CellTest>,
    pub(crate) selection: Selection,
    /// The runbooks whose probes run, in place of all the above.
    pub(crate) probed: Option<Vec<Arc<LoadedRunbook>>>,
    pub(crate) filtered_out: usize,
}

pub(crate) struct CellTest {
    pub(crate) name: String,
    /// Whether it has nothing to run, as when it is not applicable.
    pub(crate) is_ignored: bool,
}

pub(crate) fn probes_test_name(loaded: &LoadedRunbook) -> String {
    format!("{}::probes", loaded.runbook.id)
}

impl Tests {
    /// With `only`, the cells and cases that it lacks are filtered out. No result of a plain test
    /// is stored, so those always run.
    pub(crate) fn select(
        arguments: &Arguments,
        runbooks: &[Arc<LoadedRunbook>],
        all_cases: Vec<PipelineCase>,
        only: Option<&NotPassed>,
    ) -> Self {
        let mut filtered_out = 0;
        let mut selects = |name: &str, is_due: bool| {
            let is_selected = is_due && arguments.selects(name, None, false);
            filtered_out += usize::from(!is_selected);
            is_selected
        };
        let mut plain = Vec::new();
        for test in inventory::iter::<PlainTest> {
            let name = test.path.split_once("::").map_or(test.path, |(_crate, name)| name);
            if selects(name, true) {
                plain.push((name, test));
            }
        }
        plain.sort_by_key(|(name, _)| *name);
        let mut cases = Vec::new();
        for case in all_cases {
            let name = format!("{}::{}", case.group, case.name);
            if selects(&name, only.is_none_or(|only| only.has_case(&case.group, &case.name))) {
                cases.push((name, case));
            }
        }
        let mut cells = Vec::new();
        let selection = Selection::new(runbooks, |loaded, pass, cell| {
            let (name, is_ignored) = (loaded.test_name(pass, cell.step), !pass.has_test(cell));
            let is_selected = arguments.selects(&name, Some(&loaded.runbook), is_ignored)
                && only.is_none_or(|only| only.has_cell(&loaded.runbook, pass, cell));
            if is_selected {
                cells.push(CellTest { name, is_ignored });
            } else {
                filtered_out += 1;
            }
            is_selected
        });
        Self { plain, cases, cells, selection, probed: None, filtered_out }
    }

    /// One for the probes of each runbook.
    pub(crate) fn select_probes(arguments: &Arguments, runbooks: &[Arc<LoadedRunbook>]) -> Self {
        let (probed, others): (Vec<_>, Vec<_>) =
            runbooks.iter().filter(|loaded| Probing::takes(loaded)).cloned().partition(|loaded| {
                arguments.selects(&probes_test_name(loaded), Some(&loaded.runbook), false)
            });
        let (plain, cases, cells, selection) = Default::default();
        Self { plain, cases, cells, selection, probed: Some(probed), filtered_out: others.len() }
    }

    /// Whether the target has no test at all.
    pub(crate) fn are_none(&self) -> bool {
        self.selected() + self.filtered_out == 0 && self.probed.is_none()
    }

    /// How many tests are to run, probes aside.
    pub(crate) fn selected(&self) -> usize {
        self.plain.len() + self.cases.len() + self.cells.len()
    }
}
