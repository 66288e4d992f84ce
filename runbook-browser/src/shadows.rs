//! Shows the library the closed shadow roots that a page's markup declares. It sees the others being
//! attached, but no script can reach these.

use std::collections::HashSet;

use chromiumoxide::cdp::browser_protocol::dom_snapshot::CaptureSnapshotParams;
use serde_json::json;

use crate::library::HANDLE;
use crate::{Error, Page, Result};

impl Page {
    /// It looks once in each document, and says whether it has just done so.
    pub(crate) async fn reveal_closed_shadows(&self) -> Result<bool> {
        let is_new = format!("!!{HANDLE} && !{HANDLE}.isRevealed && ({HANDLE}.isRevealed = true)");
        if self.evaluate(&is_new).await? != Ok(json!(true)) {
            return Ok(false);
        }
        match self.reveal_all().await {
            // A page that has moved on gives an error.
            Ok(()) | Err(Error::Page(_)) => Ok(true),
            Err(error) => Err(error),
        }
    }

    async fn reveal_all(&self) -> Result {
        // No style is needed, but chromiumoxide would leave an empty list out.
        let snapshot = self.send(CaptureSnapshotParams::new(vec!["display".into()])).await?;
        let Some(closed) = snapshot.strings.iter().position(|text| text == "closed") else {
            return Ok(());
        };
        let note = format!(
            "const root = this.getRootNode(); root.host && {HANDLE}?.shadows.set(root.host, root)"
        );
        for document in snapshot.documents {
            let nodes = document.nodes;
            let (Some(shadows), Some(parents), Some(ids)) =
                (nodes.shadow_root_type, nodes.parent_index, nodes.backend_node_id)
            else {
                continue;
            };
            let mut seen_parents = HashSet::new();
            for (&node, kind) in shadows.index.iter().zip(&shadows.value) {
                // Siblings have the same root.
                if *kind.inner() == closed as i64
                    && seen_parents.insert(parents.get(node as usize))
                    && let Some(id) = ids.get(node as usize)
                {
                    self.run_on_node(*id, &note).await?;
                }
            }
        }
        Ok(())
    }
}
