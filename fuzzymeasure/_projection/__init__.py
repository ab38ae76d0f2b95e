"""From any set function to a monotone one."""
