"""An IMM tracker for a landing pad, fed by RGB-D detections."""
