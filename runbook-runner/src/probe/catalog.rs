//! What all the runbooks of a project say, also those that are not probed.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use std::path::PathBuf;
use std::{env, fs, io};

use reqwest::Method;
use runbook_format::config::{PermissionKey, SignIn};
use runbook_format::request::Request;
use runbook_format::script::{Code, Script};
use runbook_format::{Outcome, Plan, Project, Role, Runbook, RunbookId, Surface};
use serde::{Deserialize, Serialize};

use super::route::{self, Route};
use crate::record::{hashed, run_folder};
use crate::settings::Nextest;

const SESSION_WORDS: [&str; 8] =
    ["login", "signin", "logout", "signout", "logoff", "signoff", "session", "sessions"];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Catalog {
    /// The routes that some step sends.
    pub(super) sent: HashSet<Route>,
    /// Who is let in at which route, and by which runbooks.
    let_in: HashMap<Route, HashMap<Role, BTreeSet<RunbookId>>>,
    /// The routes at which a step expects `anonymous` to be refused.
    pub(super) closed_to_anonymous: HashSet<Route>,
    /// The permission keys of the runbooks that use each path.
    pub(super) keys: HashMap<String, BTreeSet<PermissionKey>>,
    /// The `GET`s that are not of one record, by their target.
    #[serde(skip)]
    pub(super) lists: BTreeMap<String, Request>,
    /// The runbooks that `lists` are from.
    with_lists: HashSet<RunbookId>,
    /// The statuses with which `anonymous` is denied, and those with which any other role is.
    denials: [BTreeSet<u16>; 2],
    /// The paths of the logins and sign-ups of the config.
    login_paths: Vec<String>,
}

impl Catalog {
    /// A test binary may run where the runbooks are not, and then knows only those that it `probes`.
    pub(super) fn new(project: &Project, probes: &[&Runbook], nextest: Option<&Nextest>) -> Self {
        // Each of nextest's processes would read every runbook, so the first leaves what it found.
        let file = nextest.and_then(|nextest| shared_file(project, nextest).ok());
        let stored = file.as_ref().and_then(|file| fs::read_to_string(file).ok());
        if let Some(mut catalog) = stored.and_then(|it| serde_json::from_str::<Self>(&it).ok()) {
            let with_lists = catalog.with_lists.clone();
            catalog.add_all(project, probes, |id| with_lists.contains(id));
            return catalog;
        }
        let mut catalog = Self::default();
        for login in project.config.harness.sign_in.values().filter_map(SignIn::as_login) {
            let sign_up = login.sign_up.as_ref().map(|sign_up| &sign_up.request);
            for request in [&login.request].into_iter().chain(sign_up) {
                catalog.login_paths.push(request.target.path.to_string());
            }
        }
        catalog.add_all(project, probes, |_| true);
        if let (Some(file), Ok(text)) = (file, serde_json::to_string(&catalog)) {
            // A process that cannot read the file, or reads half of it, does the work itself.
            let _ = fs::write(file, text);
        }
        catalog
    }

    /// Adds `probes`, and the project's other runbooks that are `wanted`.
    fn add_all(
        &mut self,
        project: &Project,
        probes: &[&Runbook],
        wanted: impl Fn(&RunbookId) -> bool,
    ) {
        let mut known = HashSet::new();
        for runbook in probes {
            known.insert(&runbook.id);
            self.add(project, runbook);
        }
        for file in project.files().unwrap_or_default() {
            if !known.contains(&file.id)
                && wanted(&file.id)
                && let Ok(runbook) = project.read(&file).valid()
                && runbook.runs_unasked()
            {
                self.add(project, &runbook);
            }
        }
    }

    fn add(&mut self, project: &Project, runbook: &Runbook) {
        if runbook.front.surface != Surface::Api {
            return;
        }
        let (plan, script) = (Plan::new(project, runbook), Script::new(runbook, &Code::default()));
        for (index, step) in script.steps.iter().enumerate() {
            let Some((api, request)) = route::of_step(step) else { continue };
            let route = Route::of(request);
            self.sent.insert(route.clone());
            self.keys.entry(route.path().into()).or_default().insert(runbook.permission_key());
            let succeeds = route::successful_row(api).is_some();
            let read_backs = api.expected.common().read_backs();
            let read_backs = read_backs.filter(|it| it.checks.expects_success());
            for read in read_backs.map(|it| &it.request).chain(succeeds.then_some(request)) {
                if read.method == Method::GET
                    && read.service.is_none()
                    && !route::ends_in_a_name(read)
                    && let Entry::Vacant(entry) = self.lists.entry(read.target.value.to_string())
                {
                    entry.insert(read.clone());
                    self.with_lists.insert(runbook.id.clone());
                }
            }
            for pass in &plan.passes {
                let Some(cell) = pass.cell(index).filter(|&cell| pass.has_test(cell)) else {
                    continue;
                };
                let role =
                    step.account.clone().or(pass.key.role.clone()).unwrap_or_else(Role::anonymous);
                let checks = &api.expected.of(cell).checks;
                let status = checks.status.and_then(|it| it.value.only()).map(|it| it.as_u16());
                if cell.outcome == Outcome::Denied || matches!(status, Some(401 | 403)) {
                    if role.is_anonymous() {
                        self.closed_to_anonymous.insert(route.clone());
                    }
                    if cell.outcome == Outcome::Denied {
                        self.denials[usize::from(!role.is_anonymous())].extend(status);
                    }
                } else if succeeds && !cell.outcome.closes_branch() {
                    let by_role = self.let_in.entry(route.clone()).or_default();
                    by_role.entry(role).or_default().insert(runbook.id.clone());
                }
            }
        }
    }

    /// The runbooks in which a step lets `role` in at this route.
    pub(super) fn letting_in(
        &self,
        route: &Route,
        role: &Role,
    ) -> impl Iterator<Item = &RunbookId> + use<'_> {
        self.let_in.get(route).and_then(|by_role| by_role.get(role)).into_iter().flatten()
    }

    /// How the project's runbooks expect `role` to be refused, such as `403 or 404`.
    pub(super) fn refusal_of(&self, role: &Role) -> String {
        let statuses = &self.denials[usize::from(!role.is_anonymous())];
        let class = statuses.last().map(|status| status / 100).filter(|&class| class != 2);
        let of_class = statuses.iter().filter(|&status| Some(status / 100) == class);
        let words: Vec<_> = of_class.map(u16::to_string).collect();
        match words.split_last() {
            None if role.is_anonymous() => "401".into(),
            None => "403".into(),
            Some((only, [])) => only.clone(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
        }
    }

    /// Whether the app answers a role that is signed in with 401.
    pub(super) fn denies_with_401(&self) -> bool {
        self.denials[1].contains(&401)
    }

    /// Whether some refusal is itself a 2xx, as in GraphQL.
    pub(super) fn denies_with_success(&self) -> bool {
        self.denials.iter().flatten().any(|status| status / 100 == 2)
    }

    /// Whether the step signs in or out. Anyone may, and a probe must not end a shared session.
    pub(super) fn is_about_the_session(
        &self,
        runbook: &Runbook,
        script: &Script,
        step: usize,
    ) -> bool {
        let Some((_, request)) = route::of_step(&script.steps[step]) else { return false };
        let path = route::path(request);
        let is_login = |login: &String| login.trim_end_matches('/') == path.trim_end_matches('/');
        let segments = route::segments(request);
        let mut last_words =
            segments.iter().rev().skip_while(|it| ["current", "me"].contains(&it.as_str()));
        let word = last_words.next().map(|word| word.to_lowercase().replace(['-', '_'], ""));
        let word = word.unwrap_or_default();
        // `POST /sessions` may as well make a talk of a conference.
        let is_named_so = SESSION_WORDS.contains(&word.as_str())
            && (!word.starts_with("session") || request.method == Method::DELETE);
        let ends_it = |(other, script): (usize, &runbook_format::script::StepScript)| {
            let Some((api, request)) = route::of_step(script) else { return false };
            let status = api.expected.common().checks.status.and_then(|it| it.value.only());
            runbook.tree.parents(other).contains(&step)
                && status.is_some_and(|status| status == 401)
                && request.headers.is_empty()
                && request.method.is_safe()
                && script.account.is_none()
        };
        is_named_so
            || !request.method.is_safe()
                && (self.login_paths.iter().any(is_login)
                    || script.steps.iter().enumerate().any(ends_it))
    }
}

fn shared_file(project: &Project, nextest: &Nextest) -> io::Result<PathBuf> {
    let folder = run_folder(&project.scratch()?.join("passes"), nextest.run_id.as_str())?;
    Ok(folder.join(format!("routes-{}.json", hashed(env::current_exe()?))))
}
