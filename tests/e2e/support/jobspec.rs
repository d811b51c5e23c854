//! Builds a jobspec with one group `g` and one task `t`.

#[derive(Clone)]
pub struct Job {
    pub id: String,
    kind: &'static str,
    count: u64,
    script: String,
    value: String,
    top: String,
    in_job: String,
    in_group: String,
    in_update: String,
    in_task: String,
    restart: String,
}

impl Job {
    pub fn service(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            kind: "service",
            count: 1,
            script: "exec sleep 3600".to_owned(),
            value: "\"1\"".to_owned(),
            top: String::new(),
            in_job: String::new(),
            in_group: String::new(),
            in_update: String::new(),
            in_task: String::new(),
            restart: "attempts = 0\nmode = \"fail\"".to_owned(),
        }
    }

    /// A service with a count of 0, for a test that needs no task.
    pub fn idle(id: &str) -> Self {
        Self::service(id).count(0)
    }

    pub fn batch(id: &str) -> Self {
        Self::service(id).kind("batch").script("true").in_group("reschedule {\nattempts = 0\nunlimited = false\n}")
    }

    pub fn kind(self, kind: &'static str) -> Self {
        let in_group = if kind.starts_with("sys") { String::new() } else { self.in_group.clone() };
        Self { kind, in_group, ..self }
    }

    pub fn count(self, count: u64) -> Self {
        Self { count, ..self }
    }

    pub fn script(self, script: &str) -> Self {
        Self { script: script.to_owned(), ..self }
    }

    /// Sets the environment variable `V`, which replaces the task.
    pub fn value(self, text: &str) -> Self {
        self.expression(&format!("{text:?}"))
    }

    pub fn expression(self, hcl: &str) -> Self {
        Self { value: hcl.to_owned(), ..self }
    }

    /// Declares the variable `v` and gives its value to `V`.
    pub fn with_variable(self) -> Self {
        self.top("variable \"v\" {\ntype = string\n}").expression("var.v")
    }

    pub fn top(self, hcl: &str) -> Self {
        Self { top: format!("{}{hcl}\n", self.top), ..self }
    }

    pub fn in_job(self, hcl: &str) -> Self {
        Self { in_job: format!("{}{hcl}\n", self.in_job), ..self }
    }

    pub fn in_group(self, hcl: &str) -> Self {
        Self { in_group: format!("{}{hcl}\n", self.in_group), ..self }
    }

    pub fn in_update(self, hcl: &str) -> Self {
        Self { in_update: format!("{}{hcl}\n", self.in_update), ..self }
    }

    pub fn in_task(self, hcl: &str) -> Self {
        Self { in_task: format!("{}{hcl}\n", self.in_task), ..self }
    }

    pub fn restart(self, hcl: &str) -> Self {
        Self { restart: hcl.to_owned(), ..self }
    }

    pub fn scaling(self, min: u64, max: u64) -> Self {
        self.in_group(&format!("scaling {{\nmin = {min}\nmax = {max}\n}}"))
    }

    /// A scaling block and a Consul check with this argument. Nomad's plan names no edit to that.
    pub fn hidden_argument(self, argument: &str) -> Self {
        let check = format!("type = \"script\"\ntask = \"t\"\ncommand = \"/bin/true\"\nargs = [{argument:?}]");
        self.scaling(0, 3)
            .in_group(&format!("service {{\ncheck {{\n{check}\ninterval = \"10s\"\ntimeout = \"2s\"\n}}\n}}"))
    }

    pub fn template(self, data: &str, more: &str) -> Self {
        self.in_task(&format!("template {{\ndestination = \"local/file\"\nsplay = \"0s\"\ndata = {data:?}\n{more}\n}}"))
    }

    pub fn needs_gpu(self) -> Self {
        self.in_group("constraint {\nattribute = \"${meta.gpu}\"\nvalue = \"true\"\n}")
    }

    pub fn hcl(&self) -> String {
        let Self { id, kind, count, script, value, top, in_job, in_group, in_update, in_task, restart } = self;
        // Long enough that a task which exits at once is seen to, even on a busy machine.
        let healthy = "min_healthy_time = \"1s\"";
        // With no progress deadline the first unhealthy allocation fails the deployment.
        let deadline = "progress_deadline = \"0s\"";
        let update = if kind.ends_with("batch") {
            String::new()
        } else {
            format!("update {{\n{healthy}\n{deadline}\n{in_update}}}")
        };
        format!(
            r#"{top}job {id:?} {{
  type = "{kind}"
  {in_job}
  group "g" {{
    count = {count}
    {update}
    restart {{
      {restart}
    }}
    {in_group}
    task "t" {{
      driver = "raw_exec"
      config {{
        command = "/bin/sh"
        args    = ["-c", {script:?}]
      }}
      env {{
        V = {value}
      }}
      resources {{
        cpu    = 10
        memory = 32
      }}
      {in_task}
    }}
  }}
}}
"#
        )
    }
}
