use std::fs;

use crate::folder::{Filled, simple_study};

/// Every free text of a study holds markup that would fetch from `address`, and a character that reverses text.
pub(crate) fn study_with_markup(address: &str) -> String {
    let text = format!(
        "\"=</title></text><img src='http://{address}/'><script>1</script> ![](http://{address}/) \\u202e\""
    );
    let study = simple_study().replace(
        "[[experiment]]",
        &format!("title = {text}\nsource = {text}\nnotes = [{text}]\nassumptions = [{text}]\n[[experiment]]"),
    );
    study
        + &format!(
            "title = {text}\nnotes = [{text}]\n[[experiment.claim]]\ntext = {text}\ntest = 'increase below 1%'"
        )
}

#[test]
fn a_study_s_text_stays_text() {
    let filled = Filled::measured(&study_with_markup("localhost"));
    let (page, summary) = (filled.written("report.html"), filled.written("summary.md"));
    assert!(page.contains("&#60;img src") && !page.contains("<img") && !page.contains("<script"));
    assert!(summary.contains(r"\<img src") && !summary.contains("![]("));
    for output in [page, summary, filled.terminal()] {
        assert!(output.contains("u{202e}") && !output.contains('\u{202e}'));
    }
}

#[test]
fn stale_charts_go_and_the_user_s_own_files_stay() {
    let filled = Filled::measured(&simple_study());
    let first = filled.written("report.html");
    let charts = filled.directory.path().join("charts");
    fs::write(charts.join("stale.svg"), &filled.charts()[0].1).unwrap();
    fs::write(charts.join("mine.svg"), "<svg/>").unwrap();
    assert!(filled.written("report.html") == first);
    assert!(!charts.join("stale.svg").exists() && charts.join("mine.svg").exists());
}

#[test]
fn markdown_links_to_every_chart() {
    let filled = Filled::measured(&simple_study());
    let summary = filled.written("summary.md");
    assert_eq!(summary.matches("](charts/").count(), filled.charts().len());
    for (name, _) in filled.charts() {
        assert!(summary.contains(&format!("](charts/{name})")), "{name}");
    }
}

#[test]
fn a_file_that_cannot_be_written_is_named() {
    let filled = Filled::measured(&simple_study());
    fs::create_dir(filled.directory.path().join("report.html")).unwrap();
    let error = pqlab_report::write(&filled.saved, filled.directory.path()).unwrap_err();
    assert!(error.to_string().contains("report.html"), "{error}");
}
