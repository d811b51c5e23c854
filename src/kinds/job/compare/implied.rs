//! What a server adds to a job for Connect, Consul and Vault.
//!
//! Ports and proxy settings follow from the jobspec, and are worked out here. Tasks and identities
//! depend on the server's version and configuration, so they are taken from the job in Nomad.

use serde_json::{Value, json};

use super::defaults::{fill_identities, is_zero};
use crate::nomad::blocks::each_block;
use crate::nomad::jobs::{Block, Job, blocks, blocks_mut, items, text_of};

/// Gives the filled-in `group` what the server would add. `live` is the same group in Nomad.
pub fn add(group: &mut Block, live: &Block, job: &Job) {
    let mut services = Block::from_iter(group.remove_entry("Services"));
    for service in blocks_mut(&mut services, "Services") {
        add_connect(service, group, live, job);
    }
    // Nomad adds the ports of exposed checks after those of every proxy.
    for service in blocks_mut(&mut services, "Services") {
        let theirs = namesake(live, "Services", service);
        add_exposed_checks(service, theirs, group);
    }
    group.extend(services);

    // Before 1.10 Nomad gave every group this block.
    let plain = |consul: &&Value| consul["Cluster"] == "default" && is_zero(&consul["Partition"]);
    if let Some(consul) = live.get("Consul").filter(plain) {
        group.entry("Consul").or_insert(consul.clone());
    }
    add_service_identities(group, live);
    for task in blocks_mut(group, "Tasks") {
        if let Some(live) = namesake(live, "Tasks", task) {
            add_service_identities(task, live);
            add_task_identities(task, live);
        }
    }
}

fn namesake<'a>(holder: &'a Block, list: &str, of: &Block) -> Option<&'a Block> {
    let same = |field| move |other: &&Block| text_of(other, field) == text_of(of, field);
    let named = || blocks(holder, list).filter(same("Name"));
    named().find(same("PortLabel")).or(named().next())
}

/// Whether Nomad made the task, as the proxy or gateway of a Connect service.
pub fn is_proxy(task: &Block) -> bool {
    let kind = text_of(task, "Kind");
    kind.starts_with("connect-") && !kind.starts_with("connect-native:")
}

fn add_connect(service: &mut Block, group: &mut Block, live: &Block, job: &Job) {
    let connect = service.get("Connect").cloned().unwrap_or_default();
    let gateway = ["Ingress", "Terminating", "Mesh"].into_iter().find(|sort| connect["Gateway"][sort].is_object());
    let is_sidecar = connect["SidecarService"].is_object();
    if blocks(group, "Networks").next().is_none() {
        return;
    } else if !is_sidecar && connect["Native"] == true {
        let wanted = text_of(service, "TaskName").to_owned();
        if let Some(task) = blocks_mut(group, "Tasks").find(|task| wanted.is_empty() || text_of(task, "Name") == wanted)
        {
            task.insert("Kind".to_owned(), json!(format!("connect-native:{}", text_of(service, "Name"))));
            service.insert("TaskName".to_owned(), json!(text_of(task, "Name")));
        }
        return;
    }
    let Some(sort) = is_sidecar.then_some("proxy").or(gateway).map(str::to_lowercase) else { return };
    let name = interpolate(text_of(service, "Name"), group, job);
    service.insert("Name".to_owned(), json!(name));
    let label = format!("connect-{sort}-{name}");
    match &*sort {
        "proxy" => {
            add_port(group, connect["SidecarService"]["Port"].as_str().filter(|it| !it.is_empty()).unwrap_or(&label))
        }
        "terminating" if text_of(service, "PortLabel").is_empty() => {
            add_port(group, &label);
            service.insert("PortLabel".to_owned(), json!(label));
        }
        "mesh" => add_port(group, &format!("{label}-lan")),
        _ => {}
    }
    let mode = blocks(group, "Networks").next().map_or("", |network| text_of(network, "Mode"));
    if !is_sidecar && (mode == "bridge" || mode.starts_with("cni/")) {
        bind_gateway(&mut service["Connect"]["Gateway"], &sort);
    }

    let kind = format!("connect-{sort}:{name}");
    let is_it = |task: &&Block| text_of(task, "Kind") == kind;
    if let Some(mut task) = blocks(live, "Tasks").find(is_it).cloned()
        && !blocks(group, "Tasks").any(|task| is_it(&task))
    {
        // Nomad's plan names an edit to any other part of the task.
        task.insert("RestartPolicy".to_owned(), group["RestartPolicy"].clone());
        task.insert("Lifecycle".to_owned(), json!(is_sidecar.then(|| json!({"Hook": "prestart", "Sidecar": true}))));
        task.remove("Identity");
        fill_identities(&mut task);
        push(group, "Tasks", task.into());
    }
    if let Some(Value::Object(settings)) = service["Connect"].get_mut("SidecarTask")
        && let Some(task) = blocks_mut(group, "Tasks").find(|task| text_of(task, "Kind") == kind)
    {
        // Nomad keeps the default identity of a `sidecar_task` in the task alone.
        task.extend(settings.remove_entry("Identity"));
        if let Some(live) = blocks(live, "Tasks").find(is_it) {
            merge_sidecar_task(task, settings, live);
        }
    }
}

/// A jobspec may list a proxy's task, and Nomad still writes the `sidecar_task` over it. Only a setting
/// that `live` has is taken, since Nomad's versions merge different fields.
fn merge_sidecar_task(task: &mut Block, settings: &Block, live: &Block) {
    for (field, value) in settings {
        let theirs = live.get(field).unwrap_or(&Value::Null);
        if let Value::Object(entries) = value {
            let is_merged = |it: &Value| matches!(&**field, "Config" | "Env" | "Meta") || it.as_u64() > Some(0);
            for (key, value) in entries.iter().filter(|(key, value)| is_merged(value) && theirs[key] == **value) {
                if let Value::Object(own) = task.entry(field).or_insert(json!({})) {
                    own.insert(key.clone(), value.clone());
                }
            }
        } else if value == theirs && (field == "ShutdownDelay" || !is_zero(value)) {
            task.insert(field.clone(), value.clone());
        }
    }
}

/// A Connect service's name is settled when the job is registered, and not on the client. A variable
/// for which `job` has no field stays as it is.
pub fn interpolate(name: &str, group: &Block, job: &Job) -> String {
    let fixed = [
        ("JOB_NAME", job.text("Name")),
        ("JOB_ID", job.text("ID")),
        ("NAMESPACE", job.text("Namespace")),
        ("REGION", job.text("Region")),
        ("GROUP_NAME", Some(text_of(group, "Name"))),
    ];
    let meta = [group.get("Meta"), job.0.get("Meta")].into_iter().flatten().filter_map(Value::as_object).flatten();
    let meta = meta.flat_map(|(key, value)| {
        [key.clone(), key.to_uppercase()].map(|key| (format!("META_{key}"), value.as_str().unwrap_or_default()))
    });
    // Meta comes first, because its values may name the others.
    let variables = meta.chain(fixed.into_iter().filter_map(|(variable, value)| Some((variable.to_owned(), value?))));
    variables.fold(name.to_owned(), |name, (variable, value)| name.replace(&format!("${{NOMAD_{variable}}}"), value))
}

fn push(holder: &mut Block, list: &str, item: Value) {
    if let Value::Array(all) = holder.entry(list).or_insert(json!([]))
        && !all.contains(&item)
    {
        all.push(item);
    }
}

fn add_port(group: &mut Block, label: &str) {
    if let Some(network) = blocks_mut(group, "Networks").next()
        && !blocks(network, "DynamicPorts").any(|port| text_of(port, "Label") == label)
    {
        push(network, "DynamicPorts", json!({"Label": label, "To": -1, "HostNetwork": "default"}));
    }
}

/// In its own network namespace a gateway listens on every address, unless the jobspec says where.
fn bind_gateway(gateway: &mut Value, sort: &str) {
    let anywhere = |port: &Value| json!({"Address": "0.0.0.0", "Port": port});
    let addresses = match sort {
        "terminating" => json!({"default": anywhere(&json!(-1))}),
        "mesh" => json!({"wan": anywhere(&json!(-1)), "lan": anywhere(&json!(-1))}),
        _ => Value::from_iter(items(&gateway["Ingress"]["Listeners"]).iter().flat_map(|listener| {
            let names = items(&listener["Services"]).iter().filter_map(|service| service["Name"].as_str());
            names.map(|name| (name, anywhere(&listener["Port"])))
        })),
    };
    let Value::Object(proxy) = &mut gateway["Proxy"] else { return };
    let is_unset = |field| proxy.get(field).is_none_or(|value| is_zero(value) || *value == json!({}));
    if ["EnvoyGatewayNoDefaultBind", "EnvoyGatewayBindTaggedAddresses", "EnvoyGatewayBindAddresses"]
        .into_iter()
        .all(is_unset)
    {
        proxy.insert("EnvoyGatewayNoDefaultBind".to_owned(), json!(true));
        proxy.insert("EnvoyGatewayBindAddresses".to_owned(), addresses);
    }
}

/// A check with `expose` gets a path through the proxy, and a port of its own if it names none.
fn add_exposed_checks(service: &mut Block, live: Option<&Block>, group: &mut Block) {
    if !service.get("Connect").is_some_and(|connect| connect["SidecarService"].is_object()) {
        return;
    }
    let (stem, label) = (format!("svc_{}_ck_", text_of(service, "Name")), text_of(service, "PortLabel"));
    let reserved = blocks(group, "Networks")
        .flat_map(|network| blocks(network, "ReservedPorts"))
        .find_map(|port| port.get("Value").filter(|_| text_of(port, "Label") == label)?.as_i64());
    let local_port = reserved.or(label.parse().ok());
    let mut paths = Vec::new();
    for (position, check) in blocks_mut(service, "Checks").enumerate() {
        let is_exposable = matches!(&*text_of(check, "Type").to_lowercase(), "http" | "grpc");
        if check.get("Expose") != Some(&json!(true)) || !is_exposable || !text_of(check, "Path").starts_with('/') {
            continue;
        }
        if text_of(check, "PortLabel").is_empty() {
            // The label ends in a hash of the check, whose fields are compared anyway.
            let theirs = live.and_then(|live| blocks(live, "Checks").nth(position)).map(|it| text_of(it, "PortLabel"));
            let label = theirs.filter(|label| label.starts_with(&stem)).unwrap_or(&stem);
            add_port(group, label);
            check.insert("PortLabel".to_owned(), json!(label));
        }
        let [path, protocol, port] = ["Path", "Protocol", "PortLabel"].map(|field| text_of(check, field));
        paths.push(json!({"Path": path, "Protocol": protocol, "LocalPathPort": local_port, "ListenerPort": port}));
    }
    for path in paths {
        if let Value::Object(expose) = at(&mut service["Connect"], &["SidecarService", "Proxy", "Expose"])
            && !items(expose.get("Paths").unwrap_or(&Value::Null))
                .iter()
                .any(|known| super::diff::is_same(known, &path))
        {
            push(expose, "Paths", path);
        }
    }
}

/// The block at `path`, made if it is missing.
fn at<'a>(value: &'a mut Value, path: &[&str]) -> &'a mut Value {
    path.iter().fold(value, |value, field| match value {
        Value::Object(fields) => fields.entry(*field).or_insert(json!({})),
        other => other,
    })
}

/// A server's default identity has no more than an audience, a lifetime and where to put the token.
fn may_be_default(identity: &Value) -> bool {
    is_zero(&identity["ExtraClaims"])
}

fn add_service_identities(holder: &mut Block, live: &Block) {
    for service in blocks_mut(holder, "Services").filter(|service| text_of(service, "Provider") == "consul") {
        let theirs = namesake(live, "Services", service).and_then(|live| live.get("Identity"));
        match (service.get_mut("Identity"), theirs) {
            // Nomad names it after the service, whatever the jobspec says.
            (Some(Value::Object(identity)), Some(theirs)) => {
                identity.extend(["Name", "ServiceName"].map(|field| (field.to_owned(), theirs[field].clone())))
            }
            (None, Some(theirs)) if may_be_default(theirs) => drop(service.insert("Identity".into(), theirs.clone())),
            _ => {}
        }
    }
}

fn is_for_consul_or_vault(identity: &Block) -> bool {
    ["consul_", "vault_"].iter().any(|prefix| text_of(identity, "Name").starts_with(prefix))
}

/// They keep their places in the list, so that the order of the others is all that is compared.
fn add_task_identities(task: &mut Block, live: &Block) {
    for (position, identity) in blocks(live, "Identities").enumerate().filter(|(_, it)| is_for_consul_or_vault(it)) {
        if namesake(task, "Identities", identity).is_none()
            && may_be_default(&identity.clone().into())
            && let Value::Array(all) = task.entry("Identities").or_insert(json!([]))
        {
            all.insert(position.min(all.len()), identity.clone().into());
        }
    }
}

/// Takes out of a stored job the tasks and ports that look like a server's, and with `identities`
/// those too. It is a guess, which the caller has to confirm with a comparison.
pub fn remove(job: &mut Job, identities: bool) {
    const CONSTRAINED: [&str; 5] =
        ["${attr.nomad.", "${attr.consul.", "${attr.vault.", "${attr.plugins.", "${attr.os.signals}"];
    let is_added = |list: &str, item: &Block| match list {
        "Tasks" => is_proxy(item),
        "DynamicPorts" => text_of(item, "Label").starts_with("connect-proxy-"),
        "Constraints" => CONSTRAINED.iter().any(|start| text_of(item, "LTarget").starts_with(start)),
        "Identities" => identities && is_for_consul_or_vault(item),
        _ => false,
    };
    for group in job.groups_mut() {
        each_block(group, "TaskGroups", &mut |name, block| {
            block.retain(|field, _| !(identities && name == "Services" && field == "Identity"));
            for (list, items) in block.iter_mut().filter_map(|(list, value)| Some((list, value.as_array_mut()?))) {
                items.retain(|item| !item.as_object().is_some_and(|item| is_added(list, item)));
            }
        });
    }
}

/// Takes out of a stored job the constraints that a server appends without looking whether they are
/// there, so that registering it again does not pile them up.
pub fn remove_repeats(job: &mut Job) {
    let for_identities = json!({"LTarget": "${attr.nomad.version}", "RTarget": ">= 1.7.0-a", "Operand": "semver"});
    for group in job.groups_mut() {
        each_block(group, "TaskGroups", &mut |_, block| {
            let has_partition = block.get("Consul").is_some_and(|consul| !is_zero(&consul["Partition"]));
            let is_partition = |it: &Value| it["LTarget"].as_str().is_some_and(|name| name.ends_with(".partition}"));
            if let Some(Value::Array(all)) = block.get_mut("Constraints") {
                all.retain(|it| *it != for_identities && !(has_partition && is_partition(it)));
            }
        });
    }
}
