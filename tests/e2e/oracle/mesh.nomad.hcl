job "oracle" {
  meta { team = "a" }

  group "api" {
    scaling {
      min = 1
      max = 5
    }
    consul { cluster = "default" }
    constraint {
      attribute = "${attr.consul.version}"
      operator  = "semver"
      value     = ">= 1.15.0"
    }
    network {
      mode = "bridge"
      port "admin" { static = 9000 }
      port "checks" {}
    }
    service {
      name                = "api-${NOMAD_META_team}"
      port                = "80"
      enable_tag_override = true
      address_mode        = "alloc"
      tagged_addresses { wan = "192.0.2.1" }
      # since 1.9
      weights { passing = 3 }
      # end
      check {
        name           = "script"
        type           = "script"
        task           = "run"
        command        = "/bin/true"
        args           = ["a", "b"]
        interval       = "10s"
        timeout        = "2s"
        initial_status = "warning"
      }
      check {
        name     = "exposed"
        type     = "http"
        path     = "/health"
        expose   = true
        interval = "10s"
        timeout  = "2s"
      }
      check {
        name         = "grpc"
        type         = "grpc"
        port         = "checks"
        grpc_service = "health"
        grpc_use_tls = true

        success_before_passing   = 2
        failures_before_critical = 3
        interval                 = "10s"
        timeout                  = "2s"
      }
      connect {
        sidecar_service {
          tags = ["a", "b"]
          meta { key = "value" }
          proxy {
            local_service_port = 8080
            config { protocol = "http" }
            upstreams {
              destination_name = "db"
              local_bind_port  = 5432
              datacenter       = "other"
              mesh_gateway { mode = "local" }
              config { limit = 5 }
            }
            upstreams {
              destination_name = "cache"
              local_bind_port  = 6379
            }
            expose {
              path {
                path            = "/metrics"
                protocol        = "http"
                local_path_port = 9100
                listener_port   = "checks"
              }
            }
          }
        }
        sidecar_task {
          user         = "envoy"
          kill_timeout = "9s"
          config { image = "envoy:1" }
          env { A = "1" }
          resources { cpu = 50 }
          logs { max_files = 4 }
        }
      }
    }
    service {
      name = "admin"
      port = "admin"
      connect {
        sidecar_service {}
      }
      identity {
        aud = ["own.example.com"]
        ttl = "2h"
      }
    }

    task "run" {
      driver = "docker"
      config { image = "api:1" }
      vault {
        role          = "api"
        env           = false
        change_mode   = "signal"
        change_signal = "sigusr1"
      }
      template {
        data        = "{{ key \"a\" }}"
        destination = "local/a"
      }
      service {
        name = "direct"
        port = "admin"
      }
      # since 1.11
      secret "first" {
        provider = "nomad"
        path     = "a"
        config { namespace = "default" }
      }
      secret "second" {
        provider = "vault"
        path     = "b"
        config { engine = "kv_v2" }
      }
      # end
    }

    task "own" {
      driver = "docker"
      config { image = "own:1" }
      vault {}
      consul {}
      identity {
        name = "other"
        aud  = ["other.example.com"]
      }
      identity {
        name = "vault_default"
        aud  = ["own.example.com"]
        ttl  = "3h"
      }
    }
  }

  group "native" {
    scaling { max = 2 }
    network {
      port "http" {}
    }
    service {
      name = "native"
      port = "http"
      connect { native = true }
    }
    task "run" {
      driver = "exec"
    }
  }

  group "gateways" {
    scaling { max = 2 }
    network {
      mode = "bridge"
      port "wan" {}
    }
    service {
      name = "ingress"
      port = "8080"
      connect {
        gateway {
          proxy { connect_timeout = "2s" }
          ingress {
            tls {
              enabled         = true
              tls_min_version = "TLSv1_2"
            }
            listener {
              port     = 8080
              protocol = "http"
              service {
                name  = "api"
                hosts = ["a.example.com", "b.example.com"]
              }
            }
            listener {
              port = 8090
              service { name = "db" }
            }
          }
        }
      }
    }
    service {
      name = "terminating"
      connect {
        gateway {
          terminating {
            service {
              name    = "outside"
              ca_file = "/ca.pem"
              sni     = "outside.example.com"
            }
            service { name = "other" }
          }
        }
      }
    }
    service {
      name = "mesh"
      port = "wan"
      connect {
        gateway {
          mesh {}
          proxy {
            envoy_gateway_no_default_bind = true
            envoy_gateway_bind_addresses "wan" {
              address = "192.0.2.1"
              port    = 8443
            }
          }
        }
      }
    }
  }
}
