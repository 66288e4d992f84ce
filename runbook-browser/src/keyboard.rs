//! The browser's own key events.

use chromiumoxide::cdp::browser_protocol::input::{DispatchKeyEventParams, DispatchKeyEventType};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT, get_key_definition};

use crate::{Error, Page, Result};

const SHIFT: i64 = 8;
const MODIFIERS: [(&str, i64); 4] = [("Alt", 1), ("Control", 2), ("Meta", 4), ("Shift", SHIFT)];

impl Page {
    pub(crate) async fn type_text(&self, text: &str) -> Result {
        for character in text.chars().map(String::from) {
            // A character that the US layout lacks still gets its events, with no key code.
            let definition = get_key_definition(&character);
            let text = definition.and_then(|known| known.text).unwrap_or(&character);
            self.send_key(
                definition.map_or(&character, |known| known.key),
                Some(text),
                definition,
                0,
            )
            .await?;
        }
        Ok(())
    }

    /// `keys` is one key, or a combination such as `Control+K`.
    pub(crate) async fn press_keys(&self, keys: &str) -> Result {
        let (held, name) = keys.rsplit_once('+').unwrap_or(("", keys));
        let held: Vec<_> =
            MODIFIERS.iter().filter(|(key, _)| held.split('+').any(|it| it == *key)).collect();
        let mut modifiers = 0;
        for (key, bit) in &held {
            modifiers |= bit;
            self.send(key_event(
                DispatchKeyEventType::RawKeyDown,
                key,
                get_key_definition(key),
                modifiers,
            ))
            .await?;
        }
        // The letter of `Control+K` is a small one, unless Shift is down too.
        let name = match name.len() {
            1 if modifiers & SHIFT == 0 => name.to_ascii_lowercase(),
            _ => name.to_owned(),
        };
        // By its code first: `Space` is only a code, and the number pad has an `ArrowDown` too.
        let by_code = USKEYBOARD_LAYOUT.iter().find(|known| known.code == name);
        let definition = by_code.or_else(|| get_key_definition(&name)).ok_or_else(|| {
            Error::Page(format!(
                "there is no key {name}; write a name such as Enter, Escape, Tab or ArrowDown"
            ))
        })?;
        let text = definition.text.or(Some(definition.key).filter(|key| key.len() == 1));
        let text = text.filter(|_| modifiers & !SHIFT == 0);
        self.send_key(definition.key, text, Some(definition), modifiers).await?;
        for (key, bit) in held.iter().rev() {
            modifiers &= !bit;
            self.send(key_event(
                DispatchKeyEventType::KeyUp,
                key,
                get_key_definition(key),
                modifiers,
            ))
            .await?;
        }
        Ok(())
    }

    async fn send_key(
        &self,
        key: &str,
        text: Option<&str>,
        definition: Option<&KeyDefinition>,
        modifiers: i64,
    ) -> Result {
        let down = if text.is_some() {
            DispatchKeyEventType::KeyDown
        } else {
            DispatchKeyEventType::RawKeyDown
        };
        for (kind, text) in [(down, text), (DispatchKeyEventType::KeyUp, None)] {
            self.send(DispatchKeyEventParams {
                text: text.map(String::from),
                ..key_event(kind, key, definition, modifiers)
            })
            .await?;
        }
        Ok(())
    }
}

fn key_event(
    kind: DispatchKeyEventType,
    key: &str,
    definition: Option<&KeyDefinition>,
    modifiers: i64,
) -> DispatchKeyEventParams {
    DispatchKeyEventParams {
        key: Some(key.into()),
        code: definition.map(|known| known.code.into()),
        windows_virtual_key_code: definition.map(|known| known.key_code),
        modifiers: Some(modifiers),
        ..DispatchKeyEventParams::new(kind)
    }
}
