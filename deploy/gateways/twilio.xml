<?xml version="1.0" encoding="UTF-8"?>
<Response>
  <Start>
    <Stream url="wss://lid.example.com/v1/twilio">
      <Parameter name="languages" value="en,es"/>
    </Stream>
  </Start>
  <Say>Please tell us why you are calling.</Say>
  <Redirect method="POST">https://lid.example.com/v1/route/twiml?wait=8</Redirect>
</Response>
