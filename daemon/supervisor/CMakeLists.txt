trainctl_layer(supervisor USES job jobfile executors notify os remedies runtime scheduler store HIDES attempt diagnose settings launch)
