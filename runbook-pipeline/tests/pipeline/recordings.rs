use std::cell::Cell;

use serde::Deserialize;

use crate::*;

#[tokio::test]
async fn a_damaged_recording_is_named_and_neither_replayed_nor_overwritten() {
    let (log, folder) = (Log::default(), Folder::new());
    folder.record(&double(&log), 20).await.output.unwrap();
    let other = folder.text();
    std::fs::remove_file(&folder.files()[0]).unwrap();
    folder.record(&double(&log), 21).await.output.unwrap();
    let (file, good) = (folder.files().remove(0), folder.text());
    log.take();
    let damaged: [(Vec<u8>, &str); 7] = [
        (good.replace("\"output\": 42", "\"output\": 43").into(), "is damaged"),
        (good[..good.len() / 2].into(), "is damaged at line"),
        (format!("<<<<<<< HEAD\n{good}").into(), "is damaged at line 1"),
        (other.into(), "is damaged"),
        (Vec::new(), "is damaged"),
        (vec![0xff, 0xfe], "is not UTF-8"),
        (good.replace("\"version\": 2", "\"version\": 3").into(), "a newer version"),
    ];
    for (bytes, why) in damaged {
        std::fs::write(&file, &bytes).unwrap();
        let error = error_of(&folder.record(&double(&log), 21).await);
        assert_shows(&error, why);
        assert_shows(&error, &file.display().to_string());
        assert_eq!((log.take(), std::fs::read(&file).unwrap()), (String::new(), bytes));
    }
    folder.run(Cache::From("double".into()), &Pipeline::of(double(&log)), 21).await.output.unwrap();
    assert_eq!(folder.replay(&double(&log), 21).await.output.unwrap(), 42);
}

#[tokio::test]
async fn a_checkout_or_a_formatter_does_not_damage_a_recording() {
    let folder = Folder::new();
    let unit = unit!("greet", async |name: String, _cx: &Ctx| Ok(format!("Olá,\n{name}")));
    folder.record(&unit, "Zoë".into()).await.output.unwrap();
    let text = folder.text();
    assert_shows(&text, "\n  \"input\": \"Zoë\",\n");
    let sorted = serde_json::from_str::<serde_json::Value>(&text).unwrap().to_string();
    for saved in
        [format!("\u{feff}{}", text.replace('\n', "\r\n")), sorted, text.replace('á', "\\u00e1")]
    {
        std::fs::write(&folder.files()[0], saved).unwrap();
        assert_eq!(folder.replay(&unit, "Zoë".into()).await.output.unwrap(), "Olá,\nZoë");
    }
}

#[tokio::test]
async fn a_recording_is_not_replayed_into_a_type_that_has_changed_in_another_file() {
    thread_local!(static HAS_TAX: Cell<bool> = const { Cell::new(false) });
    #[derive(Debug, Serialize, Deserialize)]
    struct Bill {
        #[serde(skip_serializing_if = "is_old")]
        tax: Option<u8>,
    }
    fn is_old(_: &Option<u8>) -> bool {
        !HAS_TAX.get()
    }
    let unit =
        unit!("typed", async |(): (), _cx: &Ctx| Ok(Bill { tax: HAS_TAX.get().then_some(7) }));
    let folder = Folder::new();
    folder.record(&unit, ()).await.output.unwrap();
    HAS_TAX.set(true);
    assert_shows(error_of(&folder.replay(&unit, ()).await), "the type of the output has changed");
    assert_eq!(folder.record(&unit, ()).await.output.unwrap().tax, Some(7));
    assert!(folder.replay(&unit, ()).await.trajectory.cache_hit);
}
