//! Runs the commands of the tutorial.

use crate::support::*;

#[test]
fn the_tutorial_works_as_it_is_written() {
    let world = World::with(Options::default(), |_, command| _ = command.env_remove("NOMAD_OPERATOR_SETTLE_TIME"));
    let page = std::fs::read_to_string(repository("docs/guides/tutorial.md")).unwrap();
    let script: String = page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect();
    let (program, kube) = (crate::stack::operator::program(), &world.cluster.kube);
    let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let folder = world.scratch("tutorial");
    std::fs::create_dir(&folder).unwrap();
    let mut shell = world.nomad.tool("bash");
    shell.env("PATH", path).env("KUBECONFIG", kube.kubeconfig_for(&world.name, &kube.token)).current_dir(folder);
    output(shell.args(["-euxo", "pipefail", "-c", &script]));

    for reason in ["Submitted", "RolledBack", "DriftCorrected", "Adopted"] {
        world.wait_event(reason, "");
    }
    assert_eq!(world.list("NomadJob"), [] as [Value; 0]);
}
