job "oracle" {
  type = "batch"

  periodic {
    crons            = ["0 0 1 1 *", "0 0 2 1 *"]
    prohibit_overlap = true
    time_zone        = "UTC"
  }
  parameterized {
    payload       = "required"
    meta_required = ["a", "b"]
    meta_optional = ["c", "d"]
  }

  group "g" {
    scaling { max = 3 }
    reschedule { attempts = 2 }
    restart { attempts = 1 }
    task "t" {
      driver = "exec"
      dispatch_payload { file = "in" }
    }
  }
}
