//! Compares a step's screenshot with its `Design:`.

use std::path::Path;

use runbook_browser::Page;
use runbook_format::Attachment;

use super::screenshot;
use crate::pass::PassContext;
use crate::results::DesignFinding;

/// `None` if the step has no design, or only a link to one.
pub(super) async fn compare(
    context: &PassContext,
    page: &Page,
    image: &[u8],
) -> Option<DesignFinding> {
    let viewport = context.plan.key.viewport.as_ref().map(|viewport| viewport.as_str());
    let file = context.runbook.design(context.step_index()?, viewport)?;
    if file.contains("://") {
        return None;
    }
    Some(difference(context, page, image, file).await.unwrap_or_else(|why| DesignFinding {
        finding: format!("not compared with {file}: {why}"),
        picture: None,
    }))
}

async fn difference(
    context: &PassContext,
    page: &Page,
    image: &[u8],
    file: &str,
) -> Result<DesignFinding, String> {
    let extension = Path::new(file).extension().unwrap_or_default().to_ascii_lowercase();
    let kind = match extension.to_str() {
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("webp") => "image/webp",
        Some("svg") => "image/svg+xml",
        _ => return Err("it is not a PNG, JPEG, WebP or SVG file".into()),
    };
    let design = Attachment::in_folder(&context.runbook, Path::new(""), file).read();
    let design = design.map_err(|error| error.to_string())?;
    let easel = page.easel().await.map_err(|error| error.to_string())?;
    let compared = easel.compare(image, &design, kind).await;
    easel.close().await;
    let difference = compared.map_err(|error| error.to_string())?;
    if difference.share == 0.0 {
        return Ok(DesignFinding { finding: format!("the screen matches {file}"), picture: None });
    }
    let percent = (difference.share * 1000.0).ceil() / 10.0;
    Ok(DesignFinding {
        finding: format!("{percent}% of the screen differs from {file}"),
        picture: screenshot::save(context, "-difference", &difference.picture).ok(),
    })
}
