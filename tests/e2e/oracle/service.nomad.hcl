job "oracle" {
  name        = "shown"
  priority    = 60
  all_at_once = true
  datacenters = ["one", "two"]
  node_pool   = "all"

  meta {
    owner = "a"
    empty = ""
  }
  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }
  constraint {
    operator = "distinct_hosts"
    value    = "true"
  }
  affinity {
    attribute = "${meta.rack}"
    value     = "r1"
    weight    = 30
  }
  affinity {
    attribute = "${meta.row}"
    value     = "r2"
  }
  spread {
    attribute = "${node.datacenter}"
    weight    = 40
    target "one" { percent = 30 }
    target "two" { percent = 20 }
  }
  spread { attribute = "${meta.rack}" }
  update {
    stagger          = "20s"
    max_parallel     = 2
    min_healthy_time = "5s"
    auto_revert      = true
  }
  migrate { max_parallel = 2 }
  reschedule { max_delay = "2h" }
  # since 1.8
  ui {
    description = "text"
    link {
      label = "one"
      url   = "https://one.example.com"
    }
    link {
      label = "two"
      url   = "https://two.example.com"
    }
  }
  # end

  group "main" {
    count          = 3
    shutdown_delay = "1s"

    meta { tier = "front" }
    scaling {
      enabled = true
      min     = 0
      max     = 9
      policy {
        cooldown = "1m"
        check "load" { threshold = 0.5 }
      }
    }
    constraint {
      attribute = "${attr.nomad.version}"
      operator  = "semver"
      value     = ">= 1.6.0"
    }
    constraint {
      attribute = "${attr.kernel.name}"
      value     = "linux"
    }
    affinity {
      attribute = "${node.class}"
      value     = "fast"
      weight    = -20
    }
    spread {
      attribute = "${meta.row}"
      target "r1" { percent = 10 }
    }
    update {
      max_parallel      = 3
      health_check      = "task_states"
      healthy_deadline  = "4m"
      progress_deadline = "9m"
      canary            = 1
      auto_promote      = false
      stagger           = "25s"
    }
    migrate {
      health_check     = "task_states"
      min_healthy_time = "3s"
      healthy_deadline = "2m"
    }
    reschedule {
      attempts       = 2
      interval       = "1h"
      delay          = "10s"
      delay_function = "fibonacci"
      unlimited      = false
    }
    restart {
      attempts         = 4
      interval         = "10m"
      delay            = "5s"
      mode             = "delay"
      render_templates = true
    }
    ephemeral_disk {
      size    = 400
      sticky  = true
      migrate = true
    }
    # since 1.8
    disconnect {
      lost_after = "1h"
      replace    = false
      reconcile  = "keep_original"
    }
    # end
    volume "local" {
      type      = "host"
      source    = "data"
      read_only = true
    }
    volume "remote" {
      type            = "csi"
      source          = "disk"
      access_mode     = "multi-node-multi-writer"
      attachment_mode = "file-system"
      mount_options {
        fs_type     = "ext4"
        mount_flags = ["noatime", "ro"]
      }
    }
    network {
      mode     = "bridge"
      hostname = "host"
      port "http" { to = 80 }
      port "metrics" { host_network = "private" }
      port "admin" { static = 9000 }
      port "debug" { static = 9010 }
      dns {
        servers  = ["192.0.2.1", "192.0.2.2"]
        searches = ["example.com", "example.org"]
        options  = ["ndots:2", "rotate"]
      }
      # since 1.9
      cni {
        args = { key = "value" }
      }
      # end
    }
    service {
      provider    = "nomad"
      name        = "${JOB}-front"
      port        = "http"
      tags        = ["a", "b"]
      canary_tags = ["c", "d"]
      meta { key = "value" }
      canary_meta { key = "canary" }
      check_restart {
        limit = 3
        grace = "5s"
      }
      check {
        name     = "alive"
        type     = "http"
        path     = "/health"
        method   = "POST"
        body     = "ping"
        interval = "10s"
        timeout  = "2s"
        header { Accept = ["a", "b"] }
        check_restart { limit = 5 }
      }
      check {
        type     = "tcp"
        port     = "admin"
        interval = "20s"
        timeout  = "3s"
        check_restart { grace = "0s" }
      }
    }
    service {
      provider  = "nomad"
      port      = "metrics"
      address   = "192.0.2.9"
      on_update = "ignore"
    }

    task "server" {
      driver         = "docker"
      user           = "nobody"
      leader         = true
      kill_timeout   = "8s"
      kill_signal    = "SIGINT"
      shutdown_delay = "2s"

      config {
        image      = "web:1"
        args       = ["a", "b"]
        pids_limit = 0
        init       = false
        labels { key = "value" }
      }
      env {
        A = "1"
        B = ""
      }
      meta { key = "value" }
      constraint {
        attribute = "${meta.disk}"
        value     = "ssd"
      }
      affinity {
        attribute = "${meta.gpu}"
        value     = "true"
      }
      resources {
        cpu        = 200
        memory     = 128
        memory_max = 256
        device "nvidia/gpu" {
          count = 2
          constraint {
            attribute = "${device.attr.memory}"
            operator  = ">="
            value     = "2 GiB"
          }
          affinity {
            attribute = "${device.model}"
            value     = "big"
          }
        }
      }
      restart { attempts = 1 }
      logs {
        max_files     = 3
        max_file_size = 5
      }
      artifact {
        source = "https://example.com/a.tgz"
        options { archive = "tgz" }
        headers { Accept = "any" }
      }
      artifact {
        source = "https://example.com/b.txt"
        mode   = "file"
      }
      template {
        data                 = "one"
        destination          = "local/one"
        change_mode          = "signal"
        change_signal        = "sighup"
        splay                = "1s"
        perms                = "0600"
        uid                  = 0
        gid                  = 5
        left_delimiter       = "[["
        right_delimiter      = "]]"
        error_on_missing_key = true
        wait {
          min = "1s"
          max = "4s"
        }
      }
      template {
        source      = "local/b.txt"
        destination = "local/two"
        change_mode = "script"
        change_script {
          command       = "/bin/reload"
          args          = ["a", "b"]
          timeout       = "9s"
          fail_on_error = true
        }
      }
      volume_mount {
        volume      = "local"
        destination = "/data"
        read_only   = true
      }
      volume_mount {
        volume           = "remote"
        destination      = "/disk"
        propagation_mode = "host-to-task"
      }
      identity {
        env  = true
        file = true
      }
      identity {
        name          = "first"
        aud           = ["a", "b"]
        ttl           = "1h"
        file          = true
        change_mode   = "signal"
        change_signal = "sighup"
      }
      identity {
        name = "second"
        aud  = ["c"]
      }
      action "one" {
        command = "/bin/one"
        args    = ["a", "b"]
      }
      action "two" { command = "/bin/two" }
      service {
        provider = "nomad"
        name     = "${BASE}"
        port     = "http"
        check {
          type     = "tcp"
          interval = "10s"
          timeout  = "2s"
        }
      }
    }

    task "plugin" {
      driver = "docker"
      config { image = "plugin:1" }
      resources { cores = 1 }
      lifecycle {
        hook    = "prestart"
        sidecar = true
      }
      csi_plugin {
        id   = "disks"
        type = "node"
      }
    }
  }

  group "second" {
    scaling {
      max = 4
    }
    task "t" {
      driver = "exec"
    }
  }
}
