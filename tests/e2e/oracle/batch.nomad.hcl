job "oracle" {
  type = "batch"

  group "g" {
    count = 2
    scaling { max = 3 }
    task "t" {
      driver = "exec"
      config { command = "/bin/true" }
    }
  }
}
