//! A unit that calls others. An edit of a source file is tested with the real cargo, in `tests/`.

use std::cell::Cell;

use crate::*;

thread_local! {
    static LOG: Log = Log::default();
    /// What a variable of the environment might set.
    static FACTOR: Cell<i64> = const { Cell::new(2) };
    static LIMIT: Cell<i64> = const { Cell::new(100) };
}

fn leaf() -> Unit<i64, i64, i64> {
    unit!("leaf", FACTOR.get(), async |number: i64, cx: &Ctx<i64>| {
        LOG.with(|log| log.note("leaf"));
        Ok(number * cx.config())
    })
    .check("small", |number| *number < LIMIT.get())
}

fn calling<C: Config>(inner: Unit<i64, i64, C>) -> Unit<i64, i64> {
    unit!("caller", async move |number: i64, cx: &Ctx| {
        LOG.with(|log| log.note("caller"));
        Ok(cx.call(&inner, number).await.unwrap_or(-1)
            + cx.call(&double(&LOG.with(Log::clone)), 0).await?)
    })
}

fn top() -> Unit<i64, i64> {
    unit!("top", async |number: i64, cx: &Ctx| {
        LOG.with(|log| log.note("top"));
        Ok(cx.call(&calling(leaf()), number).await?)
    })
}

async fn ran<C: Config>(folder: &Folder, unit: &Unit<i64, i64, C>) -> (i64, String) {
    (folder.record(unit, 5).await.output.unwrap(), LOG.with(Log::take))
}

#[tokio::test]
async fn a_change_deep_down_reruns_what_holds_it_and_nothing_beside_it() {
    let folder = Folder::new();
    assert_eq!(ran(&folder, &top()).await, (10, "top caller leaf double".into()));
    assert_eq!(ran(&folder, &top()).await, (10, "".into()));
    let replayed = folder.replay(&top(), 5).await.trajectory;
    let calls: Vec<_> = replayed
        .all()
        .iter()
        .map(|call| (call.name.as_str(), call.cache_hit, call.checks.len()))
        .collect();
    assert_eq!(
        calls,
        [("top", true, 0), ("caller", true, 0), ("leaf", true, 1), ("double", true, 0)]
    );

    FACTOR.set(3);
    assert_shows(error_of(&folder.replay(&top(), 5).await), "`leaf`, which it calls, has changed");
    assert_eq!(ran(&folder, &top()).await, (15, "top caller leaf".into()));
    assert_eq!(ran(&folder, &top()).await, (15, "".into()));
}

#[tokio::test]
async fn a_replayed_unit_still_answers_for_the_checks_and_the_recordings_inside_it() {
    let folder = Folder::new();
    ran(&folder, &top()).await;
    LIMIT.set(3);
    assert_eq!(
        error_of(&folder.replay(&top(), 5).await),
        "top > caller > leaf: the check \"small\" failed"
    );
    LIMIT.set(100);
    LOG.with(Log::take);

    let file =
        folder.files().into_iter().find(|file| file.parent().unwrap().ends_with("leaf")).unwrap();
    std::fs::write(&file, "{").unwrap();
    assert_shows(
        error_of(&folder.record(&top(), 5).await),
        &format!("{} is damaged", file.display()),
    );
    std::fs::remove_file(file).unwrap();
    assert_eq!(ran(&folder, &top()).await, (10, "top caller leaf".into()));
}

#[tokio::test]
async fn a_unit_runs_its_code_where_only_that_can_tell_the_config_of_a_call() {
    let folder = Folder::new();
    assert_eq!(ran(&folder, &calling(leaf().config(7))).await, (35, "caller leaf double".into()));
    assert_eq!(ran(&folder, &calling(leaf().config(7))).await, (35, "caller".into()));
    assert_eq!(ran(&folder, &calling(leaf().config(8))).await, (40, "caller leaf".into()));
}

#[tokio::test]
async fn a_unit_is_not_frozen_around_a_handled_error_or_a_call_that_is_not_deterministic() {
    let folder = Folder::new();
    assert_eq!(ran(&folder, &calling(leaf().validate_output(|_| Err("down".into())))).await.0, -1);
    assert_eq!(ran(&folder, &calling(leaf())).await, (10, "caller leaf".into()));

    let (folder, clock) = (Folder::new(), calling(leaf().deterministic(false)));
    ran(&folder, &clock).await;
    assert_eq!(folder.replay(&clock, 5).await.output.unwrap(), 10);
    assert_eq!(LOG.with(Log::take), "caller leaf");
}
