job "oracle" {
  group "g" {
    scaling { max = 2 }
    network { mode = "bridge" }
    volume "certs" {
      type   = "host"
      source = "certs"
    }
    service {
      name = "api"
      port = "80"
      connect {
        sidecar_service {
          proxy {
            # since 1.8
            transparent_proxy {
              uid                    = "101"
              outbound_port          = 15001
              exclude_inbound_ports  = ["81", "82"]
              exclude_outbound_cidrs = ["192.0.2.0/24"]
            }
            # end
          }
        }
        sidecar_task {
          name = "envoy"
          # since 1.9
          volume_mount {
            volume      = "certs"
            destination = "/certs"
          }
          # end
          # since 1.11
          identity {
            name = "own"
            aud  = ["own.example.com"]
          }
          # end
        }
      }
    }
    task "t" {
      driver = "podman"
    }
  }

  group "gateway" {
    scaling { max = 2 }
    network { mode = "host" }
    service {
      name = "ingress"
      connect {
        gateway {
          ingress {
            listener {
              port     = 8080
              protocol = "http"
              service {
                name  = "api"
                hosts = ["a.example.com"]
                # since 1.8
                max_connections = 5
                tls {
                  sds {
                    cluster_name  = "sds"
                    cert_resource = "api"
                  }
                }
                request_headers {
                  add { a = "1" }
                  set { b = "" }
                  remove = ["c", "d"]
                }
                # end
              }
            }
          }
        }
      }
    }
  }
}
