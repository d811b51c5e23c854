job "oracle" {
  type = "system"

  update {
    max_parallel = 2
    stagger      = "10s"
  }

  group "g" {
    count = 1
    update { min_healthy_time = "3s" }
    task "t" {
      driver = "exec"
    }
  }

  group "plain" {
    task "t" {
      driver = "exec"
    }
  }
}
