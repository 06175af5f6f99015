<?xml version="1.0" encoding="UTF-8"?>
<Response>
  <Start>
    <Stream url="wss://lid.example.com/v1/telnyx?token=YOUR_API_KEY&amp;languages=en,es" track="inbound_track" codec="PCMU"/>
  </Start>
  <Say>Please tell us why you are calling.</Say>
  <Redirect method="POST">https://lid.example.com/v1/route/texml?token=YOUR_API_KEY&amp;wait=8</Redirect>
</Response>
