//! `file()` and `fileexists()`.

use crate::support::*;

fn with_template(data: &str) -> Job {
    Job::idle("web").in_task(&format!("template {{\ndestination = \"local/app\"\ndata = {data}\n}}"))
}

fn from_files() -> Value {
    json!({"filesFrom": [{"configMapRef": {"name": "files"}, "directory": "./templates/"}, {"secretRef": {"name": "top"}}]})
}

fn template(world: &World) -> Value {
    world.job("web")["TaskGroups"][0]["Tasks"][0]["Templates"][0]["EmbeddedTmpl"].clone()
}

#[test]
fn a_file_is_served_byte_for_byte_and_followed() {
    let world = World::new();
    let content =
        "\u{feff}a: ${x} $${y} $$${z} %{ if q } %%{ r }\r\nb: \"{{ env \"V\" }}\" \\n \\u0041 \u{1} é 😀\nEOT\n$";
    world.config_map("files", json!({"app.yml": content, "unused": "1"}));
    world.secret("top", json!({"key.pem": "k"}));
    for (expression, expected) in [
        ("file(\"templates/app.yml\")", content.to_owned()),
        ("<<EOT\n${file(\"key.pem\")}${file(\"./templates/../templates/app.yml\")}\nEOT", format!("k{content}\n")),
        ("fileexists(\"absent\") ? file(\"absent\") : upper(file(\"key.pem\"))", "K".to_owned()),
        ("fileexists(\"templates/unused\") ? file(\"templates/app.yml\") : \"no\"", content.to_owned()),
    ] {
        world.deploy(&with_template(expression), from_files());
        assert_eq!(template(&world), expected);
    }
    world.config_map("files", json!({"app.yml": "edited", "unused": "1"}));
    wait_until("the edit", || template(&world) == "edited");
    world.config_map("files", json!({"app.yml": "edited"}));
    wait_until("the removal", || template(&world) == "no");
}

#[test]
fn a_path_that_is_not_served_is_named_and_never_read_from_disk() {
    let world = World::new();
    world.config_map("files", json!({"app.yml": "1\n2\n3\n4\n"}));
    world.secret("top", json!({}));
    let late_mistake = with_template("file(\n\"templates/app.yml\"\n)").in_task("nonsense = 1");
    let line = late_mistake.hcl().lines().position(|line| line.contains("nonsense")).unwrap() + 1;
    for (job, expected) in [
        (with_template("file(\"/etc/passwd\")"), "has the file /etc/passwd (line".to_owned()),
        (with_template("file(\"app.yml\")"), "has the file app.yml".to_owned()),
        (with_template("file(\"${var.dir}/app.yml\")"), "cannot be known without evaluating".to_owned()),
        (with_template("abspath(\".\")"), "Only file() and fileexists()".to_owned()),
        (late_mistake, format!("input.hcl:{line},")),
    ] {
        world.submit(&job, from_files());
        assert_contains(message(&world.wait("web", "InvalidSpec")), &expected);
    }
    assert_eq!(world.registers(), 0);
}
