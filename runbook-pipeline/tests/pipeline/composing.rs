use std::time::Duration;

use runbook_pipeline::{CancellationToken, ErrorKind, Status};

use crate::*;

fn nap() -> Unit<u64, u64> {
    unit!("nap", async |time: u64, cx: &Ctx| {
        tokio::time::sleep(Duration::from_millis(time)).await;
        Ok(cx.call(&echo(), time).await?)
    })
}

fn echo() -> Unit<u64, u64> {
    // A local of the function's name must not trouble the macro.
    let echo = 0;
    unit!("echo", async move |number: u64, _cx: &Ctx| Ok(number + echo))
}

struct Methods;

impl Methods {
    fn hidden() -> Unit<(), ()> {
        unit!("hidden", async |(): (), _cx: &Ctx| Ok(()))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_and_spawned_calls_stand_under_their_own_parent_and_repeats_are_numbered() {
    let pipeline = Pipeline::new("fan", async |(): (), cx: &Ctx| {
        let unit = nap();
        let (slow, quick) = tokio::join!(cx.call(&unit, 30), cx.call(&unit, 1));
        let task_cx = cx.clone();
        let spawned = tokio::spawn(async move { task_cx.call(&nap(), 2).await }).await?;
        Ok(slow? + quick? + spawned? + cx.call(&echo(), 0).await?)
    });
    // The run itself can be spawned too, as by a web server.
    let run = tokio::spawn(async move { pipeline.cache(Cache::Off).run(()).await }).await.unwrap();
    assert_eq!(run.output.unwrap(), 33);
    let calls: Vec<_> = run.trajectory.all()[1..]
        .iter()
        .map(|call| format!("{}({})", call.label(), call.input.as_ref().unwrap()))
        .collect();
    assert_eq!(calls.join(" "), "nap#0(30) echo(30) nap#1(1) echo(1) nap#2(2) echo(2) echo(0)");
}

#[tokio::test]
async fn a_unit_is_called_by_name_if_it_is_found_or_listed() {
    let by_name =
        Pipeline::new("dispatch", async |(name, input): (String, serde_json::Value), cx: &Ctx| {
            Ok(cx.call_named::<Option<u64>>(&name, input).await?)
        })
        .cache(Cache::Off);
    assert_eq!(by_name.run(("echo".into(), 7.into())).await.output.unwrap(), Some(7));
    assert_shows(
        error_of(&by_name.run(("echo".into(), "7".into())).await),
        "`echo` takes another input",
    );
    assert_shows(error_of(&by_name.run(("ecko".into(), 7.into())).await), "did you mean `echo`?");
    assert_shows(
        error_of(&by_name.run(("hidden".into(), ().into())).await),
        "list it with `Pipeline::unit`",
    );
    let listed = by_name.unit(Methods::hidden());
    assert_eq!(listed.run(("hidden".into(), ().into())).await.output.unwrap(), None);
}

#[tokio::test]
async fn the_hooks_run_once_around_a_run_however_it_ends() {
    let (log, folder) = (Log::default(), Folder::new());
    let hook = |name: &'static str| {
        let (log, expected) = (log.clone(), folder.0.path().to_owned());
        async move |given: PathBuf| {
            assert_eq!(given, expected);
            log.note(name);
            if name.ends_with('!') { Err("it broke".into()) } else { Ok(()) }
        }
    };
    let unit = double(&log);
    let bare = Pipeline::new("hooked", async move |number: i64, cx: &Ctx| {
        match cx.call(&unit, number).await? {
            2 => Err("two".into()),
            4 => panic!("four"),
            other => Ok(other),
        }
    });
    let pipeline = bare.clone().before_all(hook("before")).after_all(hook("after"));
    for number in 0..3 {
        assert_eq!(folder.run(Cache::Off, &pipeline, number).await.output.is_ok(), number == 0);
        assert_eq!(log.take(), "before double after");
    }
    let run = folder
        .run(Cache::Off, &bare.clone().before_all(hook("before!")).after_all(hook("after")), 0)
        .await;
    assert_eq!(
        (error_of(&run).as_str(), log.take().as_str()),
        ("hooked: before_all: it broke", "before! after")
    );
    let run = folder.run(Cache::Off, &bare.after_all(hook("after!")), 0).await;
    assert_eq!(
        (error_of(&run).as_str(), run.trajectory.status),
        ("hooked: after_all: it broke", Status::Failed)
    );
}

#[tokio::test]
async fn after_a_cancellation_no_unit_starts_and_what_was_cut_short_is_not_recorded() {
    let (log, folder, token) = (Log::default(), Folder::new(), CancellationToken::new());
    let (unit, button, after) = (double(&log), token.clone(), log.clone());
    let patient = unit!("patient", async |(): (), cx: &Ctx| {
        cx.cancellation().cancelled().await;
        Ok("half an answer".to_owned())
    });
    let pipeline = Pipeline::new("long", async move |(): (), cx: &Ctx| {
        cx.call(&unit, 1).await?;
        let (cut, ()) = tokio::join!(biased; cx.call(&patient, ()), async { button.cancel() });
        assert_eq!(cut.unwrap_err().kind(), ErrorKind::Cancelled);
        Ok(cx.call(&unit, 2).await?)
    });
    let pipeline = pipeline.after_all(async move |_| {
        after.note("after");
        Ok(())
    });
    let run = pipeline.recordings(folder.0.path()).cache(Cache::Record).run_until((), &token).await;
    assert_eq!(run.output.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!((log.take().as_str(), folder.files().len()), ("double after", 1));
    assert_eq!(run.trajectory.status, Status::Cancelled);
}

#[tokio::test]
async fn a_unit_that_calls_itself_for_ever_is_stopped() {
    fn endless() -> Unit<u32, u32> {
        unit!("endless", async |depth: u32, cx: &Ctx| Ok(cx
            .call_named("endless", depth + 1)
            .await?))
    }
    assert_shows(endless().run(0).await.unwrap_err(), "calls nest more than 32 deep");
}
