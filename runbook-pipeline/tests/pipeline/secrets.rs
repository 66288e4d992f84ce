use serde_json::{Value, json};

use crate::*;

fn mirror() -> Unit<Value, Value> {
    unit!("mirror", async |input: Value, _cx: &Ctx| Ok(
        json!({ "said": format!("got {input}"), "same": input })
    ))
}

#[tokio::test]
async fn a_secret_of_the_input_is_in_no_file_and_yet_the_replay_is_whole() {
    let folder = Folder::new();
    let input = json!({ "login": { "Password": "zq7-one" }, "db": "postgres://app:zq7-two@db/x", "header": "Bearer zq7-three" });
    let first = folder.record(&mirror(), input.clone()).await;
    let again = folder.replay(&mirror(), input).await;
    assert_eq!(first.output.unwrap(), again.output.unwrap());
    let shown = format!("{}{:?}{:?}", folder.text(), first.trajectory, again.trajectory);
    assert!(!shown.contains("zq7"), "{shown}");
    assert_shows(shown, "<secret of input/login/Password>");

    let other = json!({ "login": { "Password": "zq7-four" } });
    assert_eq!(folder.record(&mirror(), other.clone()).await.output.unwrap()["same"], other);
}

#[tokio::test]
async fn an_output_with_a_secret_of_its_own_is_masked_and_never_replayed() {
    let folder = Folder::new();
    let login = unit!("login", async |(): (), cx: &Ctx| {
        cx.secret("zq7-plain");
        Ok(json!({ "access_token": "zq7-issued", "note": "zq7-plain" }))
    });
    for _ in 0..2 {
        let run = folder.record(&login, ()).await;
        assert_shows(&run.trajectory, "never replayed");
        assert_eq!(run.output.unwrap()["access_token"], "zq7-issued");
    }
    assert!(!folder.text().contains("zq7"));
    assert_shows(error_of(&folder.replay(&login, ()).await), "holds a secret of its own");
}

#[tokio::test]
async fn errors_and_checks_are_masked() {
    let input = json!({ "apiKey": "zq7-key/1" });
    let leaky = unit!("leaky", async |input: Value, _cx: &Ctx| Err::<(), _>(
        format!("GET /?k=zq7-key%2F1 with {input}").into()
    ));
    let checked = mirror().checks(|output| {
        [Check::new("never", false).reason(output.to_string()).offending([output])]
    });
    for shown in [
        format!("{:?}", Folder::new().record(&leaky, input.clone()).await),
        format!("{:?}", Folder::new().record(&checked, input).await),
    ] {
        assert!(!shown.contains("zq7") && shown.contains("***"), "{shown}");
    }
}

#[tokio::test]
async fn the_tokens_of_a_language_model_are_no_secrets() {
    let folder = Folder::new();
    let input = json!({ "tokens": ["to", "be"], "max_tokens": 4096, "logprobs": [{ "token": "Hello" }, { "token": "2024" }], "text": "the bearer of bad news" });
    folder.record(&mirror(), input).await.output.unwrap();
    assert!(!folder.text().contains("***") && !folder.text().contains("<secret"));
}

#[tokio::test]
async fn a_secret_is_found_inside_a_text_too() {
    let texts = [
        "Authorization: bearer zq7-0001, please",
        "from https://a.test/ to postgres://app:zq7-0002@db/x",
        "https://a.test/?page=2&api_key=zq7-0003",
    ];
    let folder = Folder::new();
    let input = json!([texts, { "secrets": { "db": "zq7-0004" } }, [["x-api-key", "zq7-0005"]]]);
    folder.record(&mirror(), input.clone()).await.output.unwrap();
    assert_eq!(folder.replay(&mirror(), input.clone()).await.output.unwrap()["same"], input);
    assert!(!folder.text().contains("zq7"), "{}", folder.text());

    let failing = unit!("failing", async move |(): (), _cx: &Ctx| Err::<(), _>(
        format!(r#"{texts:?} {{"password": "zq7-six"}}"#).into()
    ));
    let shown = format!("{:?}", folder.record(&failing, ()).await);
    assert!(!shown.contains("zq7"), "{shown}");
}

/// That release found other secrets in this input than we do today, and numbered them differently.
#[tokio::test]
async fn a_recording_of_the_first_release_gets_its_secrets_back() {
    let recorded = Pipeline::of(echo::echo()).recordings("tests/recordings-0.1.0");
    let run = recorded.cache(Cache::Replay).run(echo::input()).await;
    assert!(run.trajectory.cache_hit, "{}", run.trajectory);
    assert_eq!(run.output.unwrap(), echo::input());
}
